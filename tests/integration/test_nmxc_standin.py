"""The stand-in for NMX-C is as strict as it says.  The client here is gRPC's own."""
import grpc
import pytest

from lab import faults
from lab.nvlink import SERVER_NAME, Switches
from lab.standins.nmxc.domain import DEFAULT_ID, Code
from lab.standins.nmxc.gateway import PORT
from lab.standins.nmxc.messages import CLASSES, METHODS, SERVICE


class Caller:
    def __init__(self, switches, address=0, with_key=True):
        files = ["ca.crt", "client.key", "client.crt"] if with_key else ["ca.crt"]
        credentials = grpc.ssl_channel_credentials(*((switches.directory / name).read_bytes() for name in files))
        self.channel = grpc.secure_channel(f"{switches.addresses[address]}:{PORT}", credentials, [
            ("grpc.ssl_target_name_override", SERVER_NAME), ("grpc.use_local_subchannel_pool", 1),
            ("grpc.enable_http_proxy", 0)])

    def call(self, method, extra=b"", **fields):
        request, reply = (CLASSES[name] for name in METHODS[method])
        body = request(**{"gateway": "test", **fields}).SerializeToString() + extra
        return reply.FromString(self.channel.unary_unary(f"/{SERVICE}/{method}")(body, timeout=60))

    def code(self, method, **fields):
        return self.call(method, **fields).header.code

    def greet(self):
        assert self.code("Hello", major=2, minor=20) == Code.SUCCESS
        return self

    def create(self, number, uids=(), limit=0, name=""):
        return self.code("CreatePartition", partition={"number": number}, name=name,
                         members=[{"uid": uid} for uid in uids], attributes={"multicast_limit": limit})

    def update(self, method, number, uids, reroute=True):
        return self.code(method, partition={"number": number}, uids=uids, reroute=reroute)


@pytest.fixture
def switches(bare):
    switches = Switches("rack1")
    switches.start()
    switches.renew()
    bare.undo.callback(faults.clear)
    return switches


def test_nmxc_wants_a_key_and_a_hello_on_each_connection(switches):
    with pytest.raises(grpc.RpcError):
        Caller(switches, with_key=False).greet()
    greeted = Caller(switches).greet()
    with pytest.raises(grpc.RpcError):
        Caller(switches).call("GetDomainStateInfo")
    assert Caller(switches).code("Hello", major=2, gateway="") == Code.BADPARAM
    assert Caller(switches).code("Hello", major=1) == Code.VERSION_MISMATCH
    assert greeted.call("GetDomainStateInfo").control_plane == 3
    assert greeted.code("GetDomainStateInfo", extra=b"\x18\x01") == Code.BADPARAM

    faults.turn_on("rack1", "leader", 1)
    with pytest.raises(grpc.RpcError):
        greeted.call("GetDomainStateInfo")
    assert len(Caller(switches, 1).greet().call("GetGpuInfoList", choice=1).gpus) == 72


def test_nmxc_keeps_the_rules_of_partitions(switches):
    caller, add, remove = Caller(switches).greet(), "AddGpusToPartition", "RemoveGpusFromPartition"
    first, second = (gpu.uid for gpu in switches.read().gpus[:2])

    assert caller.create(1, [first]) == Code.RESOURCE_IN_USE
    assert caller.create(1, limit=4) == Code.RESOURCE_EXHAUSTED
    assert caller.code("DeletePartition", partition={"number": DEFAULT_ID}) == Code.SUCCESS
    assert {caller.create(0), caller.create(DEFAULT_ID), caller.create(1, limit=6), caller.create(1, name="x" * 256),
            caller.create(1, name="Default Partition")} == {Code.BADPARAM}
    assert caller.create(1, [first], 1024, "one") == Code.SUCCESS
    assert caller.create(1) == Code.PARTITION_ID_IN_USE
    assert caller.create(2, name="one") == Code.PARTITION_NAME_IN_USE
    assert caller.create(2) == Code.SUCCESS
    assert caller.update(add, 2, [second, first]) == Code.RESOURCE_IN_USE
    assert caller.update(add, 1, [first]) == Code.RESOURCE_USED_IN_THIS_PARTITION
    assert caller.update(add, 1, [second], reroute=False) == Code.BADPARAM
    assert caller.update(remove, 1, [second]) == Code.RESOURCE_NOT_IN_USE
    assert caller.code(add, partition={"number": 1}, reroute=True, places=[
        {"location": {"chassis": 1, "slot": 1, "host": 1}, "module": 2}]) == Code.BADPARAM
    assert [list(partition.uids) for partition in caller.call("GetPartitionInfoList").partitions] == [[first], []]

    faults.turn_on("rack1", "timeout", "once")
    assert caller.update(add, 1, [second]) == Code.TIMEOUT
    faults.turn_on("rack1", "reply-cut", "once")
    with pytest.raises(grpc.RpcError):
        caller.update(remove, 1, [first])
    assert switches.read().partitions[1].members == [second]
