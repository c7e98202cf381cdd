#include "unit/support.h"

#include "one/devices.h"
#include "one/parse.h"
#include "one/stock_input.h"
#include "placement/capacity.h"
#include "placement/choose.h"
#include "placement/guest_context.h"
#include "placement/packing.h"
#include "placement/sockets.h"
#include "planes/nvswitch/board.h"
#include "planes/planes.h"
#include "setup/run.h"
#include "util/text.h"

#define NIC_OF(module) AT(0x40 + (module))

static const struct pci_id gpu_id = {VENDOR_NVIDIA, 0x2330, 0x0302};
static const struct pci_id nic_id = {0x15b3, 0xa2dc, 0x0200};
static const struct vm alices_vm = {.id = 7, .uid = ALICE, .gid = 100};

static const char four_gpus[] =
    "Partition_ID,Num_GPUs,GPU_Module_IDs,Max_NVLinks_per_GPU,Status\n"
    "0,4,\"1 2 3 4\",18,INACTIVE\n1,2,\"1 3\",18,INACTIVE\n2,2,\"2 4\",18,INACTIVE\n"
    "3,1,\"1\",0,INACTIVE\n4,1,\"2\",0,INACTIVE\n5,1,\"3\",0,INACTIVE\n6,1,\"4\",0,INACTIVE\n";

struct hall {
    struct settings *settings;
    struct board *board;
    struct host *host;
    struct terms terms;
    struct vm_needs needs;
    GPtrArray *requests;
    char *outcome;
};
typedef struct hall hall_t;

static void
hall_free(struct hall *hall)
{
    settings_free(hall->settings);
    board_free(hall->board);
    host_free(hall->host);
    g_ptr_array_unref(hall->requests);
    g_free(hall->outcome);
    g_free(hall);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(hall_t, hall_free)

static void
add_device(struct host *host, pci_address_t address, struct pci_id id, int module)
{
    g_array_append_vals(host->devices,
                        &(struct host_device){.address = address,
                                              .id = id,
                                              .vm_id = -1,
                                              .numa_node = module > 2,
                                              .pcie_switch = AT(module)},
                        1);
}

/* Each GPU shares a PCIe switch with a wired NIC.  Those above module 2 are on NUMA node 1. */
static struct hall *
hall_new(const char *table)
{
    struct hall *hall = g_new0(struct hall, 1);
    struct host *host = hall->host = host_new(0, "gpu01");

    hall->terms.settings = hall->settings = settings_parse("", NULL);
    hall->board = board_from_csv(table, NULL);
    hall->requests = requests_new();
    hall->needs = (struct vm_needs){.requests = hall->requests, .vm = &alices_vm};
    host->reported.has_gate = true;
    host->reported.nvswitch_state = g_strdup("READY");
    for (int module = 1; module <= g_bit_nth_msf(board_modules(hall->board), -1); module++) {
        g_autofree char *ip = g_strdup_printf("172.%d.0.4", 14 + 2 * module);
        g_autofree char *port = g_strdup_printf("swp%d", module);

        add_device(host, GPU(module), gpu_id, module);
        add_device(host, NIC_OF(module), nic_id, module);
        wiring_add(host->wires, wire_new(NIC_OF(module), ip, "192.0.2.1", port));
    }
    FOR_EACH_VALUE (struct partition, partition, hall->board->partitions) {
        struct reported_partition reported = {partition->id, partition->active, false,
                                              pci_set_new(), 0};

        for (int module = 1; module <= MODULE_MAX; module++) {
            if (partition->modules & MODULE_BIT(module)) {
                pci_set_add(reported.gpus, GPU(module));
            }
        }
        g_ptr_array_add(host->reported.partitions, g_memdup2(&reported, sizeof reported));
    }
    return hall;
}

static struct host_device *
device(const struct hall *hall, pci_address_t address)
{
    return (struct host_device *)host_find_device(hall->host, address);
}

static void
ask(struct hall *hall, int gpus, int nics)
{
    g_ptr_array_set_size(hall->requests, 0);
    for (int i = 0; i < gpus + nics; i++) {
        requests_add(hall->requests,
                     &(struct request){.id = i < gpus ? gpu_id : nic_id, .pci_id = i});
    }
}

/* "g1 g3 n1", or the refusal. */
static const char *
choose(struct hall *hall)
{
    g_autoptr(offer_t) offer = offer_new(hall->host, &hall->terms, alices_vm.id);
    g_autoptr(GError) error = NULL;
    GString *text = g_string_new(NULL);
    struct choice choice;

    if (choice_make(offer, &hall->needs, &choice, &error)) {
        choice_apply(&choice, hall->requests);
        FOR_EACH (struct request, request, hall->requests) {
            g_string_append_printf(text, "%s%c%d", text->len ? " " : "",
                                   request->address > GPU(0) ? 'g' : 'n',
                                   (int)(request->address >> 8) & 0x3f);
        }
    }
    g_free(hall->outcome);
    hall->outcome = g_string_free(g_string_append(text, error ? error->message : ""), FALSE);
    return hall->outcome;
}

static const char *
choose_for(struct hall *hall, int gpus, int nics)
{
    ask(hall, gpus, nics);
    return choose(hall);
}

static int
largest_free(const struct board *board, modules_t held)
{
    int largest = 0;

    FOR_EACH_VALUE (struct partition, partition, board->partitions) {
        largest =
            partition->modules & held ? largest : MAX(largest, modules_count(partition->modules));
    }
    return largest;
}

static void
check_one_choice(struct hall *hall, modules_t held, int size)
{
    modules_t chosen = 0;
    int best_left = -1;

    FOR_EACH_VALUE (struct partition, partition, hall->board->partitions) {
        if (modules_count(partition->modules) == size && !(partition->modules & held)) {
            best_left = MAX(best_left, largest_free(hall->board, held | partition->modules));
        }
    }
    choose_for(hall, size, 0);
    FOR_EACH (struct request, request, hall->requests) {
        chosen |= request->address ? MODULE_BIT((request->address - GPU(0)) >> 8) : 0;
    }
    assert_int_equal(chosen != 0, best_left >= 0);
    if (chosen) {
        assert_non_null(board_partition_of(hall->board, chosen));
        assert_int_equal(modules_count(chosen), size);
        assert_int_equal(chosen & held, 0);
        assert_int_equal(largest_free(hall->board, held | chosen), best_left);
    }
}

TEST(the_choice_is_a_free_partition_whenever_there_is_one_and_leaves_the_largest_whole)
{
    static const char *const tables[] = {
        "nvswitch/list-h100-idle.csv", "nvswitch/list-b200-p4-p3.csv",
        "nvswitch/list-a100-16gpu.csv", "nvswitch/list-a100-gpu3-lost.csv"};

    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        g_autofree char *table = sample(tables[i]);
        g_autoptr(hall_t) hall = hall_new(table);
        g_autoptr(GRand) random = g_rand_new_with_seed(i);

        for (int round = 0; round < 1000; round++) {
            double share = g_rand_double_range(random, 0, 0.8);
            modules_t held = 0;

            for (int module = 1; device(hall, GPU(module)); module++) {
                device(hall, GPU(module))->vm_id = g_rand_double(random) < share ? 99 : -1;
                held |= device(hall, GPU(module))->vm_id >= 0 ? MODULE_BIT(module) : 0;
            }
            check_one_choice(hall, held, round % 6 == 5 ? 3 : 1 << round % 6);
        }
    }
}

TEST(three_gpus_are_told_which_sizes_exist)
{
    g_autofree char *table = sample("nvswitch/list-h100-idle.csv");
    g_autoptr(hall_t) hall = hall_new(table);

    assert_string_equal(
        choose_for(hall, 3, 0),
        "cannot be met: no NVSwitch partition has 3 GPUs; ask for one of these numbers: 1 2 4 8");
    assert_contains(choose_for(hall, 40, 0), "has 40 GPUs");
    assert_contains(choose_for(hall, 8, 57), "more than 64 PCI devices");
}

TEST(the_bridge_to_the_nvswitches_is_never_chosen_with_or_without_a_row)
{
    g_autoptr(hall_t) hall = hall_new(four_gpus);

    hall->host->reported.bridge = pci_set_new();
    pci_set_add(hall->host->reported.bridge, NIC_OF(1));
    assert_string_equal(choose_for(hall, 0, 3), "n2 n3 n4");
    assert_contains(choose_for(hall, 0, 4), "cannot be met");
    assert_true(planes_bar_device(hall->settings, hall->host, device(hall, NIC_OF(1))));
    assert_false(planes_bar_device(hall->settings, hall->host, device(hall, NIC_OF(2))));
}

TEST(each_gpu_gets_all_planes_of_the_nic_beside_it)
{
    g_autoptr(hall_t) hall = hall_new(four_gpus);

    for (int module = 1; module <= 4; module++) {
        g_autofree char *ip = g_strdup_printf("10.%d.0.4", module);
        g_autofree char *port = g_strdup_printf("swp%d", module);

        add_device(hall->host, NIC_OF(module) + 1, nic_id, module);
        wiring_add(hall->host->wires, wire_new(NIC_OF(module) + 1, ip, "192.0.2.2", port));
    }
    assert_string_equal(choose_for(hall, 2, 4), "g1 g3 n1 n1 n3 n3");
    assert_string_equal(choose_for(hall, 2, 3), "g1 g3 n1 n1 n3");
    device(hall, NIC_OF(1) + 1)->vm_id = 99;
    assert_string_equal(choose_for(hall, 2, 4), "g2 g4 n2 n2 n4 n4");
    assert_contains(choose_for(hall, 4, 7), "too few whole NICs are free");
}

TEST(nics_are_the_nearest_and_then_those_on_the_tenants_rails)
{
    g_autoptr(hall_t) hall = hall_new(four_gpus);

    assert_string_equal(choose_for(hall, 2, 2), "g1 g3 n1 n3");
    hall->needs.rails = offer_rail_of(hall->host, wiring_find(hall->host->wires, NIC_OF(4)));
    assert_string_equal(choose_for(hall, 2, 1), "g2 g4 n4");
    assert_string_equal(choose_for(hall, 0, 1), "n4");
    device(hall, GPU(1))->vm_id = 99;
    assert_string_equal(choose_for(hall, 1, 1), "g3 n3");
    hall->needs.rails = 0;
    device(hall, NIC_OF(3))->vm_id = 99;
    assert_string_equal(choose_for(hall, 1, 1), "g3 n4");
    assert_string_equal(choose_for(hall, 1, 4), "full: too few fabric NICs are free");
    assert_contains(choose_for(hall, 1, 5), "cannot be met: it asks for more NICs");
}

/* Modules 5 to 8 are on socket 0.  Each socket has 8 cores of two threads. */
static struct hall *
two_sockets(const struct vm *vm)
{
    g_autofree char *table = sample("nvswitch/list-h100-idle.csv");
    struct hall *hall = hall_new(table);
    const struct socket_room room = {8, 16, 1000};

    for (int module = 1; module <= 8; module++) {
        device(hall, GPU(module))->numa_node = device(hall, NIC_OF(module))->numa_node = module < 5;
    }
    hall->host->sockets[0] = hall->host->sockets[1] = (struct host_socket){room, room};
    hall->needs.vm = vm;
    return hall;
}

static struct vm
pinned_vm(int cpus)
{
    struct vm vm = alices_vm;

    vm.state = STATE_PENDING;
    vm.topology = (struct vm_topology){1, true, true, cpus, 100, -1, -1};
    return vm;
}

#define NOT_ON_ONE_SOCKET "full: its CPUs, GPUs and NICs would not be on one socket"

TEST(a_pinned_vm_gets_the_devices_of_the_socket_that_oned_will_pin_it_to)
{
    struct vm vm = pinned_vm(2);
    g_autoptr(hall_t) hall = two_sockets(&vm);
    struct host_socket *sockets = hall->host->sockets;

    assert_string_equal(choose_for(hall, 2, 2), "g5 g7 n5 n7");

    /* That would pack better, but oned now prefers the emptier socket 0. */
    device(hall, GPU(1))->vm_id = 99;
    assert_string_equal(choose_for(hall, 2, 2), "g2 g4 n2 n4");
    sockets[1].free.cores = 7;
    assert_string_equal(choose_for(hall, 2, 2), "g5 g7 n5 n7");

    device(hall, GPU(5))->vm_id = device(hall, GPU(6))->vm_id = 99;
    assert_string_equal(choose_for(hall, 2, 2), NOT_ON_ONE_SOCKET);
    sockets[0].free.memory = 99;
    assert_string_equal(choose_for(hall, 2, 2), "g2 g4 n2 n4");
    device(hall, NIC_OF(1))->vm_id = device(hall, NIC_OF(2))->vm_id = 99;
    assert_string_equal(choose_for(hall, 2, 2), "g2 g4 n3 n4");
    device(hall, NIC_OF(3))->vm_id = 99;
    assert_string_equal(choose_for(hall, 2, 2), NOT_ON_ONE_SOCKET);

    /* One that is being re-pinned keeps its CPUs, and takes what there is. */
    vm.state = STATE_POWEROFF;
    vm.topology.placed_on = 0;
    assert_string_equal(choose_for(hall, 2, 2), "g2 g4 n4 n5");
    assert_string_equal(choose_for(hall, 1, 1), "g7 n7");
}

TEST(the_vms_of_one_round_count_each_others_cores)
{
    struct vm vm = pinned_vm(2);
    g_autoptr(hall_t) hall = two_sockets(&vm);
    struct choice choices[4];

    device(hall, GPU(1))->vm_id = device(hall, GPU(3))->vm_id = 99;
    ask(hall, 1, 0);

    g_autoptr(offer_t) offer = offer_new(hall->host, &hall->terms, vm.id);

    for (int i = 0; i < 4; i++) {
        assert_true(choice_make(offer, &hall->needs, &choices[i], NULL));
        choice_take(&choices[i]);
        assert_int_equal(choices[i].slots[0]->device->numa_node, i == 0 || i == 3);
        assert_int_equal(choices[i].turn, i + 1);
    }
    choice_give_back(&choices[3]);
    assert_int_equal(offer->sockets[1].cores, 6);
    assert_int_equal(offer->sockets[1].threads, 12);
}

TEST(what_no_socket_could_hold_may_span_two_if_its_guest_has_the_ports)
{
    struct vm vm = pinned_vm(2);
    g_autoptr(hall_t) hall = two_sockets(&vm);

    assert_string_equal(choose_for(hall, 8, 1), "g1 g2 g3 g4 g5 g6 g7 g8 n1");
    assert_string_equal(choose_for(hall, 1, 5), "g1 n1 n2 n3 n4 n5");

    ask(hall, 8, 0);
    ((struct request *)hall->requests->pdata[0])->dedicated = true;
    assert_contains(choose(hall), ": with ROOT=dedicated, these devices need more SOCKETS");
    assert_int_equal(obstacle_of(hall->outcome), OBSTACLE_IMPOSSIBLE);
    vm.topology.sockets = 2;
    assert_string_equal(choose(hall), "g1 g2 g3 g4 g5 g6 g7 g8");

    device(hall, NIC_OF(1))->numa_node = 0;
    assert_contains(choose_for(hall, 8, 8), "ports for only 8 PCI devices of one socket");
}

TEST(sockets_are_read_as_oned_describes_them)
{
    g_autoptr(xmlDoc) host =
        xml_parse("<HOST><HOST_SHARE><NUMA_NODES><NODE><NODE_ID>1</NODE_ID>"
                  "<CORE><CPUS>0:-1,4:-1</CPUS><FREE>2</FREE></CORE>"
                  "<CORE><CPUS>1:0,5:-1</CPUS><FREE>1</FREE></CORE>"
                  "<CORE><CPUS>2:-2,6:-1</CPUS><FREE>1</FREE></CORE>"
                  "<CORE><CPUS>3:-2,7:-2</CPUS><FREE>0</FREE></CORE>"
                  "<MEMORY><TOTAL>900</TOTAL><USAGE>200</USAGE></MEMORY></NODE>"
                  "<NODE><NODE_ID>16</NODE_ID><CORE/></NODE></NUMA_NODES></HOST_SHARE></HOST>",
                  "HOST", NULL);
    g_autoptr(xmlDoc) template =
        xml_parse("<TEMPLATE><TOPOLOGY><PIN_POLICY>thread</PIN_POLICY></TOPOLOGY>"
                  "<NUMA_NODE><TOTAL_CPUS>4</TOTAL_CPUS><MEMORY>64</MEMORY></NUMA_NODE>"
                  "<NUMA_NODE><TOTAL_CPUS>0</TOTAL_CPUS></NUMA_NODE></TEMPLATE>",
                  "TEMPLATE", NULL);
    struct vm vm = {.topology = one_parse_topology(xmlDocGetRootElement(template))};
    struct host_socket sockets[SOCKETS_MAX] = {0};

    one_parse_sockets(xmlDocGetRootElement(host), sockets);
    assert_int_equal(sockets[0].total.cores, 0);
    assert_int_equal(sockets[1].total.cores, 3);
    assert_int_equal(sockets[1].total.threads, 5);
    assert_int_equal(sockets[1].free.cores, 2);
    assert_int_equal(sockets[1].free.threads, 4);
    assert_int_equal((int)sockets[1].free.memory, 700);
    assert_true(sockets_ask_alike(&vm, &(struct vm){.topology = {1, true, false, 4, 64, -1, -1}}));
}

TEST(only_partitions_that_may_be_active_are_on_offer)
{
    g_autoptr(hall_t) hall = hall_new(four_gpus);
    struct reported_partition *pair = hall->host->reported.partitions->pdata[1];

    pair->active = pair->by_hand = true;
    assert_string_equal(choose_for(hall, 1, 0), "g2");
    assert_contains(choose_for(hall, 4, 0), "of 4 GPU(s) is free");
    hall->settings->activation = ACTIVATION_MANUAL;
    assert_string_equal(choose_for(hall, 2, 0), "g1 g3");
    assert_contains(choose_for(hall, 1, 0), "of 1 GPU(s) is free");
}

TEST(what_is_assigned_promised_or_away_is_not_on_offer)
{
    g_autoptr(hall_t) hall = hall_new(four_gpus);
    g_autoptr(snapshot_t) world = world_new();
    g_autoptr(GPtrArray) pinnings = g_ptr_array_new_with_free_func(pinning_free);
    g_autoptr(GHashTable) away = g_hash_table_new(g_str_hash, g_str_equal);

    hall->terms = (struct terms){
        .settings = hall->settings, .tenants = world->tenants, .pinnings = pinnings, .away = away};
    hall->needs.tenant = tenants_find_name(world->tenants, "alice");
    tenant_assign((struct tenant *)tenants_find_name(world->tenants, "bob"),
                  (struct assignment){0, false, GPU(1)});
    tenant_assign((struct tenant *)hall->needs.tenant, (struct assignment){0, false, GPU(2)});
    assert_string_equal(choose_for(hall, 2, 1), "g2 g4 n2");
    g_ptr_array_add(pinnings, pinning_new(99, 0, hall->requests));
    assert_string_equal(choose_for(hall, 2, 0),
                        "not allowed: the free devices are another tenant's");

    device(hall, GPU(3))->vm_id = 99;
    assert_contains(choose_for(hall, 1, 1), "not allowed: ");
    pinnings_find(pinnings, 99)->gives_back = true;
    assert_string_equal(choose_for(hall, 1, 1), "g3 n3");
    g_hash_table_add(away, "192.0.2.1");
    assert_string_equal(choose_for(hall, 1, 1),
                        "out of service: a leaf or a fabric is down or in maintenance");
    hall->host->reported.has_gate = false;
    assert_string_equal(choose_for(hall, 1, 0), "out of service: isolation is not set up on it");
}

TEST(a_pin_is_kept_or_refused)
{
    g_autoptr(hall_t) hall = hall_new(four_gpus);

    requests_add(hall->requests, &(struct request){.id = gpu_id});
    requests_add(hall->requests, &(struct request){.pinned = true, .address = GPU(2)});
    assert_string_equal(choose(hall), "g4 g2");
    *(struct request *)hall->requests->pdata[0] =
        (struct request){.pinned = true, .address = GPU(1)};
    assert_contains(choose(hall), "the GPUs that it names form no NVSwitch partition");
}

TEST(capacity_counts_what_fits_and_what_is_stranded)
{
    g_autoptr(hall_t) hall = hall_new(four_gpus);
    struct capacity capacity = {0};

    device(hall, GPU(1))->vm_id = 99;

    g_autoptr(offer_t) offer = offer_new(hall->host, &hall->terms, -1);
    g_autoptr(GArray) job = capacity_parse_job("2x1, 2X2+1", NULL);

    capacity_add(&capacity, offer, NULL);
    offer->gpu_trouble = "down";
    capacity_add(&capacity, offer, NULL);
    assert_memory_equal(capacity.fits, ((int[]){0, 3, 1, 0, 0}), 5 * sizeof(int));
    assert_int_equal(capacity.free, 6);
    assert_int_equal(capacity.stranded, 3);
    assert_int_equal(capacity.stranded_nics, 4);
    offer->gpu_trouble = NULL;
    capacity_try(&(GPtrArray){(void **)&offer, 1}, NULL, job);
    assert_memory_equal(job->data, ((struct demand[]){{2, 2, 1, 1}, {2, 1, 0, 1}}),
                        2 * sizeof(struct demand));
    for (const char *const *text =
             (const char *[]){"", "8", "0x8", "1x0", "1x32", "2x8+", "9999x1,2x1", NULL};
         *text; text++) {
        assert_null(capacity_parse_job(*text, NULL));
    }
}

TEST(a_guest_is_told_its_rails_and_what_no_longer_holds)
{
    g_autoptr(hall_t) hall = hall_new(four_gpus);
    g_autoptr(GHashTable) context = g_hash_table_new(g_str_hash, g_str_equal);

    g_hash_table_insert(context, "SPX_NIC_IP_9", "172.16.0.0");
    g_hash_table_insert(context, "SPX_VNI", "100");
    device(hall, GPU(1))->vm_id = 99;
    choose_for(hall, 1, 1);

    struct tenant tenant = {0};

    tenant_set_selector(&tenant, 100);

    g_autoptr(GHashTable) changes = guest_context_changes(
        hall->settings, &(GPtrArray){(void **)&hall->host, 1}, hall->host,
        &(struct vm_needs){
            .requests = hall->requests, .vm = &(struct vm){.context = context}, .tenant = &tenant});

    assert_int_equal(g_hash_table_size(changes), 8);
    assert_string_equal(g_hash_table_lookup(changes, "ONEFABRIC_MTU_1"), "9000");
    assert_string_equal(g_hash_table_lookup(changes, "ONEFABRIC_TRAFFIC_CLASS_1"), "96");
    assert_string_equal(g_hash_table_lookup(changes, "ONEFABRIC_PLANE_1"), "0");
    assert_string_equal(g_hash_table_lookup(changes, "SPX_NIC_IP_9"), "");
    assert_string_equal(g_hash_table_lookup(changes, "SPX_NIC_IP_1"), "172.20.0.4");
    assert_string_equal(g_hash_table_lookup(changes, "ONEFABRIC_GATEWAY_1"), "172.20.0.5");
    assert_string_equal(g_hash_table_lookup(changes, "ONEFABRIC_ROUTES_1"),
                        "172.20.0.0/15 172.16.0.0/12");
}

TEST(an_entry_that_oned_did_not_take_for_a_nic_is_not_made_one)
{
    g_autoptr(xmlDoc) doc = xml_parse(
        "<T><PCI><TYPE> NIC</TYPE><NETWORK_ID>3</NETWORK_ID><note>a&lt;b</note><ADDRESS>0000:18:00:0</ADDRESS></PCI>"
        "<PCI><TYPE>NIC</TYPE><NETWORK_ID>3</NETWORK_ID><IP>10.0.0.1</IP><MAC>02:00</MAC><NIC_ID>2</NIC_ID></PCI></T>",
        "T", NULL);
    g_autoptr(GPtrArray) requests = requests_new();

    XML_FOR_EACH (pci, xmlDocGetRootElement(doc), "PCI") {
        one_parse_request(pci, requests);
    }

    const struct request *plain = requests->pdata[0];
    const struct request *nic = requests->pdata[1];

    assert_int_equal(plain->nic_id, -1);
    assert_string_equal(plain->settings,
                        "<TYPE> NIC</TYPE><NETWORK_ID>3</NETWORK_ID><note>a&lt;b</note>");
    assert_int_equal(nic->nic_id, 2);
    assert_string_equal(nic->mac, "02:00");
    assert_string_equal(nic->settings, "<TYPE>NIC</TYPE><NETWORK_ID>3</NETWORK_ID>");
}

TEST(the_captured_input_of_the_scheduler_is_read_and_steered)
{
    g_autofree char *xml = sample("opennebula/scheduler/place.stdin.decoded.xml");
    g_autofree char *input = g_base64_encode((const guchar *)xml, strlen(xml));
    g_autoptr(scheduling_t) scheduling = scheduling_decode(input, NULL);
    struct candidate *candidate = scheduling->candidates->pdata[0];

    assert_int_equal(candidate->vm->requests->len, 2);
    assert_int_equal(candidate->host_ids->len, 1);

    g_autoptr(stock_input_t) stock = stock_input_new(scheduling);

    stock_input_steer(stock, candidate->vm->id, candidate->host_ids, 1);

    g_autofree char *encoded = stock_input_encode(stock);
    g_autofree char *steered = text_from_base64(encoded);

    assert_contains(steered, "<SCHED_RANK>ONEFABRIC_RANK_39</SCHED_RANK></USER_TEMPLATE>");
    assert_contains(steered, "<ONEFABRIC_RANK_39>1</ONEFABRIC_RANK_39></TEMPLATE>");
    assert_null(scheduling_decode("", NULL));
    input[strlen(input) / 2] = '\0';
    assert_null(scheduling_decode(input, NULL));
}

TEST(setup_changes_only_the_stock_driver_of_a_live_sched_mad)
{
    static const char *const cases[][2] = {
        {"# ARGUMENTS = \"-p rank\"\nSCHED_MAD = [\n  EXECUTABLE = \"one_sched\",\n# ARGUMENTS = \"-p rank\"\n  ARGUMENTS  = \"-t 15 -p ",
         " -o one_drs\"\n]\n"},
        {"SCHED_MAD=[EXECUTABLE=\"one_sched\",ARGUMENTS=\"--placer ",
         "\"]\r\nX=[ARGUMENTS=\"-p rank\"]\n"},
    };
    static const char others[] =
        "#SCHED_MAD=[ARGUMENTS=\"-p rank\"]\nSCHED_MAD=[ARGUMENTS=\"-p one_drs\"]\nX=[\nARGUMENTS=\"-p rank\"]\n";
    g_autofree char *untouched = scheduler_choose(others, true);

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *stock = g_strjoin("rank", cases[i][0], cases[i][1], NULL);
        g_autofree char *wanted = g_strjoin("onefabric", cases[i][0], cases[i][1], NULL);
        g_autofree char *ours = scheduler_choose(stock, true);
        g_autofree char *undone = scheduler_choose(ours, false);

        assert_string_equal(ours, wanted);
        assert_string_equal(undone, stock);
    }
    assert_string_equal(untouched, others);
}
int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(
            the_choice_is_a_free_partition_whenever_there_is_one_and_leaves_the_largest_whole),
        cmocka_unit_test(three_gpus_are_told_which_sizes_exist),
        cmocka_unit_test(the_bridge_to_the_nvswitches_is_never_chosen_with_or_without_a_row),
        cmocka_unit_test(each_gpu_gets_all_planes_of_the_nic_beside_it),
        cmocka_unit_test(nics_are_the_nearest_and_then_those_on_the_tenants_rails),
        cmocka_unit_test(a_pinned_vm_gets_the_devices_of_the_socket_that_oned_will_pin_it_to),
        cmocka_unit_test(the_vms_of_one_round_count_each_others_cores),
        cmocka_unit_test(what_no_socket_could_hold_may_span_two_if_its_guest_has_the_ports),
        cmocka_unit_test(sockets_are_read_as_oned_describes_them),
        cmocka_unit_test(only_partitions_that_may_be_active_are_on_offer),
        cmocka_unit_test(what_is_assigned_promised_or_away_is_not_on_offer),
        cmocka_unit_test(a_pin_is_kept_or_refused),
        cmocka_unit_test(capacity_counts_what_fits_and_what_is_stranded),
        cmocka_unit_test(a_guest_is_told_its_rails_and_what_no_longer_holds),
        cmocka_unit_test(an_entry_that_oned_did_not_take_for_a_nic_is_not_made_one),
        cmocka_unit_test(the_captured_input_of_the_scheduler_is_read_and_steered),
        cmocka_unit_test(setup_changes_only_the_stock_driver_of_a_live_sched_mad),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
