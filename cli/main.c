/* The 'onefabric' command. */
#include <stdio.h>

#include "audit/audit.h"
#include "command.h"
#include "jobs/list.h"
#include "run.h"
#include "util/account.h"
#include "util/program.h"

static const struct command commands[] = {
    {"status", "", "host+ cluster+ csv json", "Show each host's Service VM, partitions and ports",
     "--cluster rail-a", command_status},
    {"capacity", "", "host+ cluster+ tenant fit+ csv json",
     "Show how many VMs of each size still fit", "--fit 32x8", command_capacity},
    {"list", "", "host+ cluster+ csv json", "List the NVSwitch partitions", "--host 0",
     command_list},
    {"activate", "PARTITION_ID", "host+ cluster+ json",
     "Activate a partition until it is deactivated by hand", "1 --host gpu01", command_activate},
    {"deactivate", "PARTITION_ID", "host+ cluster+ json force", "Deactivate a partition",
     "1 --host gpu01", command_deactivate},
    {"audit", "", "host+ cluster+ json",
     "Judge the NVSwitches' routes against the active partitions", "--host 0", command_audit},
    {"exec", "COMMAND", "host+ cluster+ json timeout", "Run a shell command in the Service VM",
     "'journalctl -n 20 -u nvidia-fabricmanager' --host gpu01", command_exec},
    {"gpumap", "", "host+ cluster+ from force csv json",
     "Show or write the map from GPU module ids to PCI addresses",
     "--from nvidia-smi-q.txt --host gpu01", command_gpumap},
    {"sync", "", "host+ cluster+ csv json dry-run yes", "Make the fabrics match OpenNebula",
     "--cluster rail-a --dry-run", command_sync},
    {"verify", "", "host+ cluster+ tenant vm csv json",
     "Show what OpenNebula grants beside what each device has", "--json", command_verify},
    {"log", "",
     "host+ tenant vm device actor action before after result since until at from-hosts csv json",
     "Show who changed what, and who had a device when",
     "--device '192.0.2.21 swp1s0' --at '2026-03-01 14:30'", command_log},
    {"doctor", "[FILE...]", "host+ cluster+ local vm gpus prove bundle json",
     "Find why NVLink is down, on a host or in saved output", "--host gpu01", command_doctor},
    {"repair", "", "host+ cluster+ local prove stop-vms parallel dry-run yes json",
     "Cordon, drain, mend and prove a host's NVLink fabric", "--host gpu01 --dry-run",
     command_repair},
    {"setup", "", "check undo dry-run run-on rotate+ leaf+ accept-key+ yes force json",
     "Connect onefabric to OpenNebula, its hosts and the leaves", "--dry-run", command_setup},
    {"wiring import", "[FILE]",
     "templates host bare-metal cluster replace dry-run yes force csv json",
     "Read the cabling from a sheet or from VM templates", "cabling.csv --dry-run",
     command_wiring_import},
    {"wiring approve", "", "host+ cluster+ dry-run yes force csv json",
     "Make rows that were edited in hosts' templates count", "--host gpu01",
     command_wiring_approve},
    {"wiring export", "", "host+ cluster+ csv json", "Print the cabling as CSV", ">cabling.csv",
     command_wiring_export},
    {"wiring discover", "", "leaf+ yes csv json",
     "Propose rows from LLDP and InfiniBand, and report miscabling", "--leaf 192.0.2.21 --csv",
     command_wiring_discover},
    {"wiring remove", "", "host+ device leaf port dry-run yes force csv json",
     "Park ports and remove their rows", "--host gpu01 --device 0000:18:00.0",
     command_wiring_remove},
    {"adopt", "", "vrf pkey user group dry-run yes csv json",
     "Make tenants of the VRFs and PKeys that exist", "--dry-run", command_adopt},
    {"mode", "[off|observe|enforce]", "host+ cluster+ csv json",
     "Show or set what onefabric may do on hosts", "observe --cluster rail-a", NULL},
    {"maintenance start", "", "host leaf port reason dry-run csv json",
     "Stop repairs on a leaf, a port or a host, and list who is affected",
     "--leaf 192.0.2.21 --port swp1s0 --reason 'new cable'", command_maintenance_start},
    {"maintenance end", "", "host leaf port json", "Allow repairs and boots there again",
     "--leaf 192.0.2.21 --port swp1s0", command_maintenance_end},
    {"maintenance list", "", "csv json", "List what is in maintenance", "--json",
     command_maintenance_list},
    {"tenant create", "NAME", "vnet user group planes+ membership mtu description max-gpus json",
     "Give a user or a group a vNet, a VNI, a PKey and a VLAN", "alice --mtu 4096",
     command_tenant_create},
    {"tenant list", "", "csv json", "List the tenants and their numbers", "--json",
     command_tenant_list},
    {"tenant show", "NAME", "csv json", "Show a tenant and its devices on all planes", "alice",
     command_tenant_show},
    {"tenant update", "NAME", "user group planes+ membership mtu description max-gpus json",
     "Change a tenant's owner or PKey settings, or add planes",
     "alice --planes east-west,infiniband", command_tenant_update},
    {"tenant assign", "NAME", "host+ device+ json", "Give a tenant whole servers or single devices",
     "alice --host metal01 --device 0000:18:00.0,0000:40:00.0", command_tenant_assign},
    {"tenant release", "NAME", "host+ device+ json", "Take servers or devices back",
     "alice --host metal01", command_tenant_release},
    {"tenant suspend", "NAME", "json", "Park a tenant's ports and refuse its boots", "alice",
     command_tenant_suspend},
    {"tenant resume", "NAME", "json", "Give a suspended tenant its networks back", "alice",
     command_tenant_resume},
    {"tenant delete", "NAME", "json", "Remove a tenant that no VM uses", "alice",
     command_tenant_delete},
};

static void
print_usage(FILE *stream)
{
    fputs(
        "Usage: onefabric COMMAND [OPTION...]\n\nNVSwitch partitions, Spectrum-X VRFs and InfiniBand PKeys for OpenNebula.\n\n",
        stream);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        g_autofree char *form = g_strjoin(" ", commands[i].name, commands[i].arguments, NULL);

        fprintf(stream, "  %-28s%s\n", form, commands[i].summary);
    }
    fputs(
        "\n'onefabric COMMAND --help' lists its options.\n"
        "Exit status: 0 done or healthy, 1 failed or a fault found, 2 wrong use, 3 could not tell.\n",
        stream);
}

/* Sets *words to the number of arguments that name the command. */
static const struct command *
find_command(char **argv, int *words)
{
    g_autofree char *two = g_strjoin(" ", argv[1], argv[2], NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        *words = strchr(commands[i].name, ' ') ? 2 : 1;
        if (g_str_equal(commands[i].name, *words == 2 ? two : argv[1]) && argv[*words]) {
            return &commands[i];
        }
    }
    return NULL;
}

/* Setup is run with sudo, and oneadmin can replace the settings and the credentials with links to
 * root's files.  So root is given up before they are read. */
static bool
choose_account(const struct command *command, const struct options *options, GError **error)
{
    return command->run != command_setup ||
           account_become_oneadmin(!options->check && !options->dry_run, error);
}

static enum exit_status
run(const struct command *command, char **argv)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *actor = audit_actor();
    struct context context = {.actor = actor};
    bool ready = options_parse(command, argv, &context, &error) &&
                 choose_account(command, &context.options, &error);
    g_autoptr(settings_t) settings = ready ? settings_load(&error) : NULL;
    g_autoptr(one_t) one = settings ? one_open(settings->connect_timeout, &context.no_oned) : NULL;
    bool may_run = one || (settings && (command->run == command_gpumap ||
                                        command->run == command_setup || context.options.local ||
                                        (command->run == command_doctor && context.arguments[0])));

    context.settings = settings;
    context.one = one;

    enum exit_status status = may_run ? command->run(&context, &error) : STATUS_FAILED;

    if (!may_run && !error) {
        error = g_steal_pointer(&context.no_oned);
    }
    g_clear_error(&context.no_oned);

    options_clear(&context);
    fflush(stdout);
    return error ? error_report(error) : status;
}

int
main(int argc, char **argv)
{
    int words = 0;
    const struct command *command = argc > 1 ? find_command(argv, &words) : NULL;

    program_start();

    int used = 0;
    const struct job_type *type = jobs_find_by_words((const char *const *)argv + 1, &used);

    if (type) {
        return program_end(run_command(type, (const char *const *)argv + 1 + used));
    }
    if (command) {
        return program_end(run(command, argv + words));
    }
    if (argc == 2 && (g_str_equal(argv[1], "--version") || g_str_equal(argv[1], "-V"))) {
        puts(PACKAGE_STRING);
        return program_end(STATUS_OK);
    }
    if (argc == 2 && g_strv_contains((const char *[]){"--help", "-h", "help", NULL}, argv[1])) {
        print_usage(stdout);
        return program_end(STATUS_OK);
    }
    print_usage(stderr);
    return STATUS_USAGE;
}
