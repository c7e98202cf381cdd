"""Pinned VMs: which cores oned gives them, and the buses of their guests.  It knows only PIN_POLICY = CORE."""
from lab.layout import NODE_MEMORY_KB, NUMA_NODES, cores_of
from lab.standins.oned.objects import INTERNAL, Host, Refusal, Vm
from lab.standins.oned.template import Template, Vector

PORTS = 8
Q35_ROOT_PORTS = 24


def add_nodes(template: Template) -> None:
    """A pinned VM gets a NUMA node for each of its sockets."""
    for topology in template.vectors("TOPOLOGY"):
        if topology.get("PIN_POLICY") != "CORE":
            raise Refusal(INTERNAL, "The stand-in knows only PIN_POLICY = CORE.")
        sockets, cpus = int(topology.setdefault("SOCKETS", "1")), int(template.get("VCPU", "1"))
        if cpus % sockets:
            raise Refusal(INTERNAL, "VCPU is not multiple of the number of NUMA nodes")
        template.set("VCPU", str(cpus))
        template.set("CPU", str(cpus))
        template.items += [("NUMA_NODE", {"TOTAL_CPUS": str(cpus // sockets),
                                          "MEMORY": str(int(template.get("MEMORY")) // sockets * 1024)})
                           for _ in range(sockets)]


def pin(host: Host, vm: Vm) -> None:
    """Guest node N goes to host node N if the VM has a device there.  Else it goes to the node with the most free
    cores, wherever the devices are."""
    near = {device.get("NUMA_NODE") for device in vm.template.vectors("PCI")}
    taken = set(host.pinned_cpus())
    nodes = vm.template.vectors("NUMA_NODE")
    for index, node in enumerate(nodes):
        free = {number: [cpu for cpu, _ in cores_of(number) if cpu not in taken] for number in NUMA_NODES}
        fitting = [(number == index and str(number) in near, len(cpus), number) for number, cpus in free.items()
                   if len(cpus) >= int(node["TOTAL_CPUS"])
                   and host.pinned_memory(number) + int(node["MEMORY"]) <= NODE_MEMORY_KB]
        if not fitting:
            raise Refusal(INTERNAL, "Cannot allocate NUMA topology")
        number = max(fitting)[-1]
        cpus = free[number][:int(node["TOTAL_CPUS"])]
        taken.update(cpus)
        node.update(NODE_ID=str(number), MEMORY_NODE_ID=str(number), CPUS=",".join(map(str, cpus)))
    host.pins[vm.id] = [dict(node) for node in nodes]


def is_q35(vm: Vm) -> bool:
    return any("q35" in system.get("MACHINE", "") for system in vm.template.vectors("OS"))


def expander_index(node: int) -> int:
    return 3 + node * (1 + PORTS)


def seat(vm: Vm, device: Vector, others: list[Vector]) -> None:
    """A pinned VM's device gets a port of the guest node that has its host node's number, even if there is none."""
    if vm.template.vectors("NUMA_NODE") and device.get("NUMA_NODE", "-") != "-":
        node = int(device["NUMA_NODE"])
        used = {other.get("VM_BUS_INDEX") for other in others}
        ports = [port for port in range(1, PORTS + 1) if str(expander_index(node) + port) not in used]
        if not ports or device.get("ROOT") == "dedicated":
            raise Refusal(INTERNAL, f"The stand-in knows only the {PORTS} shared ports of a NUMA node.")
        device.update(VM_BUS_INDEX=str(expander_index(node) + ports[0]),
                      VM_ADDRESS=f"{0x20 + 0x10 * node + ports[0]:02x}:00.0")
    elif is_q35(vm):
        bus = int(device["PCI_ID"]) + 1
        device.update(VM_BUS=f"{bus:#04x}", VM_SLOT="0000", VM_ADDRESS=f"{bus:02x}:00.0")


def controllers_xml(vm: Vm) -> str:
    def controller(index: int, model: str, content: str = "") -> str:
        return f"<controller type='pci' index='{index}' model='{model}'>{content}</controller>"

    if not is_q35(vm):
        return controller(1, "pci-bridge")
    nodes = len(vm.template.vectors("NUMA_NODE"))
    ports = 1 if nodes else Q35_ROOT_PORTS
    text = "".join(controller(index, "pcie-root-port") for index in range(1, ports + 1))
    text += controller(ports + 1, "pcie-to-pci-bridge")
    for node in range(nodes):
        index = expander_index(node)
        text += controller(index, "pcie-expander-bus",
                           f"<target busNr='{0x20 + 0x10 * node}'><node>{node}</node></target>")
        for port in range(PORTS):
            first = "" if port else "multifunction='on'"
            text += controller(index + 1 + port, "pcie-root-port",
                               f"<address type='pci' bus='{index}' slot='0' function='{port}' {first}/>")
    return text


def cpus_xml(vm: Vm) -> str:
    cells, pins = "", ""
    first = 0
    for index, node in enumerate(vm.template.vectors("NUMA_NODE")):
        cpus = node["CPUS"].split(",")
        cells += f"<cell id='{index}' memory='{node['MEMORY']}' cpus='{first}-{first + len(cpus) - 1}'/>"
        pins += "".join(f"<vcpupin vcpu='{vcpu}' cpuset='{cpu}'/>\n" for vcpu, cpu in enumerate(cpus, first))
        first += len(cpus)
    return f"<vcpu>{first}</vcpu><cpu><numa>{cells}</numa></cpu><cputune>\n{pins}</cputune>" if cells else ""
