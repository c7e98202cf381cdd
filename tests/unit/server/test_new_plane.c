/* A plane that the daemon has never heard of shows in the API.  tests/console/planes.js does the
 * same for the console. */
#include "client.h"

#include "planes/dummy/device.h"

#define DUMMY_NIC AT(0x60)

static json_t *
last(const json_t *array)
{
    return json_array_get(array, json_array_size(array) - 1);
}

TEST(the_document_describes_it)
{
    json_t *document = assert_status(ask("GET", V1 "/openapi.json", .as = NO_USER), 200);
    json_t *wanted = json_of(
        "{'name': 'dummy', 'title': 'Dummy', 'roles': [{'name': 'dummy', 'rail': false}], 'settings': [],"
        " 'numbers': [{'member': 'channel', 'label': 'Channel', 'pool': 'channel_pool', 'pool_title': 'Channels'}]}");

    assert_same_json(last(json_at(document, "x-planes")), keep_json(wanted));
    assert_members(json_at(document, "components/schemas"), "Plane/enum Planes/maxItems",
                   "[\"east-west\",\"infiniband\",\"north-south\",\"nvlink\",\"dummy\"] 5");
}

/* The client holds each of these replies to that document. */
TEST(tenants_hosts_health_and_metrics_show_it)
{
    int channel = 0;

    dummy_reset();
    serve("channel_pool = 5-14");
    fake_host_add_pci(cloud.hosts[0], DUMMY_NIC, "1b36:d000:0280");
    fake_update(&cloud.hosts[0]->base,
                "ONEFABRIC_DUMMY_PORT=[SHORT_ADDRESS=\"60:00.0\",DUMMY_PORT=\"d1\"]");
    assert_members(typed("wiring approve --host 0 --yes --json"), "exit", "0");
    assert_status(change("PATCH", V1 "/tenants/alice", "{'planes': ['east-west', 'dummy']}"), 200);
    assert_true(cloud_boot(fake_vm_add(cloud.alice, "PCI=[SHORT_ADDRESS=\"0000:60:00.0\"]"), 0));
    assert_true(dummy_read(1, &channel, NULL));
    assert_int_equal(channel, 5);

    json_t *health = next_round();

    assert_members(health, "status isolation/status", "ok isolated");
    assert_members(last(json_at(health, "pools")), "name size used", "channel_pool 10 1");
    assert_column(json_at(get(V1 "/tenants"), "tenants"), "channel", "5 null");
    assert_members(last(json_at(get(V1 "/tenants/alice"), "devices")), "kind port vm verdict",
                   "dummy d1 0 ok");
    assert_members(last(json_at(json_array_get(json_at(get(V1 "/hosts"), "hosts"), 0), "ports")),
                   "plane role rail port tenant verdict", "dummy dummy 1 d1 alice ok");
    assert_contains(ask("GET", V1 "/wiring")->text, "\"d1\"");

    dummy_set_away(true);
    assert_members(next_round(), "status isolation/status", "degraded not proved");
    assert_contains(ask("GET", "/metrics")->text,
                    "component_up{kind=\"fabric\",name=\"" DUMMY_FABRIC "\"} 0");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        API_TEST(the_document_describes_it),
        API_TEST(tenants_hosts_health_and_metrics_show_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
