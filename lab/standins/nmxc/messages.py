"""NMX-C's messages.  They share nothing with the product's definition, so that a wrong number on either side shows."""
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

SERVICE = "nmx_c.NMX_Controller"
MAJOR_VERSION, MINOR_VERSION = 2, 20

REQUEST = {1: "Context context"}
REPLY = {1: "Header header", 2: "Context context"}
# On the wire an enum is an int32.  A star marks a repeated field.
FIELDS = {
    "Context": {1: "string context"},
    "Header": {1: "string domain_uuid", 2: "string app_uuid", 3: "string app_version", 4: "int32 code"},
    "Pair": {1: "string key", 2: "string value"},
    "PartitionId": {1: "uint32 number"},
    "Location": {1: "uint64 chassis", 2: "uint64 slot", 3: "uint64 host"},
    "Tray": {2: "string chassis_serial", 4: "uint64 index", 6: "Location location"},
    "GpuLocation": {1: "Location location", 2: "uint32 module"},
    "Member": {1: "GpuLocation place", 2: "uint64 uid"},
    "Gpu": {1: "Tray tray", 2: "uint32 module", 3: "uint64 uid", 4: "int32 health", 5: "PartitionId partition"},
    "Attributes": {1: "int32 resiliency", 3: "uint32 multicast_limit"},
    "Partition": {1: "PartitionId partition", 2: "string name", 3: "uint32 gpu_count", 4: "*GpuLocation places",
                  5: "*uint64 uids", 6: "int32 health", 7: "int32 type", 8: "uint32 multicast_in_use",
                  9: "Attributes attributes"},
    "Hello": {1: "string gateway", 2: "int32 major", 3: "int32 minor"},
    "HelloReply": {1: "Header header", 2: "*Pair components", 3: "*string capabilities", 4: "string system",
                   5: "int32 major", 6: "int32 minor"},
    "AskDomain": REQUEST | {2: "string gateway"},
    "State": REPLY | {3: "int32 control_plane", 4: "uint32 free_multicast", 5: "string description", 6: "int32 health"},
    "Properties": REPLY | {10: "uint32 max_trays", 12: "uint32 max_gpus_per_tray", 13: "uint32 max_links_per_gpu",
                           31: "uint32 max_partitions", 40: "uint32 max_multicast"},
    "AskGpus": REQUEST | {2: "int32 choice", 3: "uint32 count", 4: "Location location", 5: "PartitionId partition",
                          6: "string gateway", 7: "int32 health"},
    "Gpus": REPLY | {3: "*Gpu gpus"},
    "AskPartitions": REQUEST | {2: "*PartitionId partitions", 3: "*string names", 4: "string gateway"},
    "Partitions": REPLY | {3: "*Partition partitions"},
    "Create": REQUEST | {2: "string name", 3: "*Member members", 4: "Attributes attributes",
                         6: "PartitionId partition", 7: "string gateway"},
    "Delete": REQUEST | {2: "PartitionId partition", 3: "string gateway", 4: "string name"},
    "Update": REQUEST | {2: "PartitionId partition", 3: "*GpuLocation places", 4: "*uint64 uids", 5: "string gateway",
                         6: "string name", 7: "bool reroute"},
    "Changed": REPLY | {3: "PartitionId partition"},
}
# The request and the reply of each.
METHODS = {
    "Hello": ("Hello", "HelloReply"),
    "GetDomainStateInfo": ("AskDomain", "State"),
    "GetDomainProperties": ("AskDomain", "Properties"),
    "GetGpuInfoList": ("AskGpus", "Gpus"),
    "GetPartitionInfoList": ("AskPartitions", "Partitions"),
    "CreatePartition": ("Create", "Changed"),
    "DeletePartition": ("Delete", "Changed"),
    "AddGpusToPartition": ("Update", "Changed"),
    "RemoveGpusFromPartition": ("Update", "Changed"),
}


def make_classes() -> dict[str, Any]:
    kinds = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="lab", package="lab", syntax="proto3")
    for message, fields in FIELDS.items():
        described = file.message_type.add(name=message)
        for number, text in fields.items():
            kind, name = text.removeprefix("*").split()
            field = described.field.add(name=name, number=number,
                                        label=kinds.LABEL_REPEATED if text[0] == "*" else kinds.LABEL_OPTIONAL)
            if kind in FIELDS:
                field.type, field.type_name = kinds.TYPE_MESSAGE, f".lab.{kind}"
            else:
                field.type = kinds.Type.Value(f"TYPE_{kind.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    factory = message_factory.MessageFactory(pool)
    return {name: factory.GetPrototype(pool.FindMessageTypeByName(f"lab.{name}")) for name in FIELDS}


CLASSES = make_classes()
