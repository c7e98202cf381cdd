#include "doctor/sections.h"

#include "util/text.h"

#define UNIT "nvidia-fabricmanager"
#define TOOL_SECONDS 40
#define GLANCE_SECONDS 3

/* Within a script, 'run' bounds a tool. */
#define PRELUDE                                                                                    \
    TOOLS_ENVIRONMENT "set +e; exec 2>&1 </dev/null\n"                                             \
                      "run() { timeout -s KILL %d \"$@\"; }\n"

#define INVENTORY                                                                                                   \
    "for d in /sys/bus/pci/devices/*; do\n"                                                                         \
    "  read -r vendor <\"$d/vendor\" && [ \"$vendor\" = 0x10de ] || continue\n"                                     \
    "  read -r device <\"$d/device\"; read -r class <\"$d/class\"; driver=$(readlink \"$d/driver\" || echo none)\n" \
    "  echo \"onefabric-pci ${d##*/} $device $class ${driver##*/}\"\n"                                              \
    "done; [ ! -d /run/one-context ] || echo onefabric-guest; echo onefabric-pci-end"

#define SHOW_UNIT(unit)                                                                            \
    "echo Id=" unit                                                                                \
    ".service; run systemctl show -p LoadState,ActiveState,SubState,Result,UnitFileState " unit

#define FILTER_LOG(bytes)                                                                          \
    "tail -c " bytes                                                                               \
    " /var/log/fabricmanager.log | grep -aE 'Successfully configured|FM starting NvLink|partition id 57082|\\[(ERROR|WARNING|FATAL)\\]' | tail -n 300"

/* A flood of one error must not push out the one that began it, so this keeps a few lines of each
 * kind.  It drops the names of processes. */
#define FILTER_KERNEL(pattern)                                                                                  \
    "awk '/" pattern                                                                                            \
    "/ { sub(/, name=[^,]*/, \"\"); kind = $0; gsub(/0x[0-9a-f]+|[0-9]+/, \"\", kind); "                        \
    "if (match($0, /\\): [0-9]+,/)) kind = kind substr($0, RSTART, RLENGTH); if (/\\): (74|154),/) kind = $0; " \
    "if (++seen[kind] <= 8 && ++count <= 2000) print }'"

/* What the kernel said before a running Fabric Manager began is past, and so is an earlier run's
 * journal. */
#define KERNEL_LOG                                                                                                                               \
    "since=$(run systemctl is-active -q " UNIT                                                                                                   \
    " && run systemctl show -p InactiveExitTimestamp --value " UNIT ")\n"                                                                        \
    "text=$(run journalctl -k -b -o cat --no-pager ${since:+--since \"$since\"} 2>&1) && ! echo \"$text\" | grep -m1 'not seeing messages' &&\n" \
    "  { echo \"$text\" | " FILTER_KERNEL(                                                                                                       \
        "NVRM|nvswitch|nvidia-nvlink") "; } || { echo \"$text\" | tail -n 1; false; }"

#define JOURNAL                                                                                                            \
    "run journalctl -o cat --no-pager -n 2000 \"_SYSTEMD_INVOCATION_ID=$(run systemctl show -p InvocationID --value " UNIT \
    ")\""

#define VERSIONS                                                                                                             \
    "head -n 1 /proc/driver/nvidia/version; echo \"onefabric-module $(run modinfo -F version nvidia)\"\n"                    \
    "set -- 'nvidia-fabric*manager*' 'libnvidia-nscq*' 'libnvsdm*' 'nvidia-imex*'\n"                                         \
    "COLUMNS=200 run dpkg -l \"$@\" 2>/dev/null; run rpm -qa \"$@\" 2>/dev/null; command -v apt-get || echo onefabric-rpm\n" \
    "run nv-fabricmanager --version 2>/dev/null"

#define CONFIG                                                                                     \
    "grep -E '^ *(FABRIC_MODE|FM_STAY_RESIDENT_ON_FAILURES) *=' /usr/share/nvidia/nvswitch/fabricmanager.cfg"

/* The rest of it names a tenant's processes. */
#define REGISTRATION                                                                               \
    "run nvidia-smi -q 2>&1 | awk '!/^     / && on { print \"End\"; on = 0 } /^    Fabric *$/ { on = 1 } on || mig || /^    (Product Name|GPU Recovery Action|MIG Mode)|^[^ =]/ && !/^Timestamp/; { mig = /^    MIG Mode/ }'"

/* share/fabricmanager-nvlsm writes the files in /run.  An image of the site's own has none. */
#define NVLSM                                                                                                                                 \
    "for module in ib_umad mlx5_ib; do [ -d /sys/module/$module ] && continue\n"                                                              \
    "  run modinfo $module >/dev/null 2>&1 && echo onefabric-nvlsm unloaded $module || echo onefabric-nvlsm lacks $module; done\n"            \
    "run ldconfig -p | grep -q 'libibumad\\.so' || echo onefabric-nvlsm lacks libibumad3\n"                                                   \
    "[ -x /opt/nvidia/nvlsm/sbin/nvlsm ] || echo onefabric-nvlsm lacks nvlsm\n"                                                               \
    "tail -c 262144 /var/log/nvlsm.log 2>/dev/null | grep -aE 'Entering [A-Z]+ state| ERR ' | tail -n 20 | sed 's/^/onefabric-nvlsm log /'\n" \
    "sed 's/^/onefabric-nvlsm failure /' /run/onefabric-nvlsm/failure 2>/dev/null\n"                                                          \
    "[ ! -e /run/onefabric-nvlsm/starting ] || echo onefabric-nvlsm starting\n"                                                               \
    "grep -qsx nvlsm /proc/[0-9]*/comm && echo onefabric-nvlsm runs || echo onefabric-nvlsm stopped"

/* A VM needs IMEX only if it has peers. */
#define GUEST_IMEX                                                                                                \
    "nodes=$(grep -cs '^ *[^# ]' /etc/nvidia-imex/nodes_config.cfg); echo \"onefabric-imex nodes ${nodes:-0}\"\n" \
    "[ \"${nodes:-0}\" -lt 2 ] || { echo \"onefabric-imex unit $(run systemctl is-active nvidia-imex)\"\n"        \
    "  echo \"onefabric-imex channels $(ls /dev/nvidia-caps-imex-channels 2>/dev/null | wc -l)\"; run nvidia-imex-ctl -N; }"

static bool
has_no_bridge(const struct diagnosis *diagnosis)
{
    return !diagnosis_has_bridge(diagnosis);
}

static bool
is_guest_of_tray(const struct diagnosis *diagnosis)
{
    return diagnosis->platform == PLATFORM_SHARED_TRAY || diagnosis->is_guest;
}

static bool
is_bare_tray(const struct diagnosis *diagnosis)
{
    return !is_guest_of_tray(diagnosis);
}

static const struct section {
    enum check check;
    enum depth depth;
    bool also_deeper;
    const char *script;
    bool (*applies)(const struct diagnosis *); /* Or NULL. */
} sections[] = {
    {CHECK_SERVICE, DEPTH_GLANCE, true, SHOW_UNIT(UNIT), NULL},
    {CHECK_VERSIONS, DEPTH_USUAL, false, VERSIONS, has_no_bridge},
    /* Behind a bridge, Fabric Manager uses no driver of NVIDIA's. */
    {CHECK_VERSIONS, DEPTH_GLANCE, true, "run nv-fabricmanager --version", diagnosis_has_bridge},
    {CHECK_CONFIG, DEPTH_USUAL, false, CONFIG, NULL},
    {CHECK_LOG, DEPTH_GLANCE, false, FILTER_LOG("262144"), NULL},
    /* Apart, or a good start in one would hide a later error in the other. */
    {CHECK_LOG, DEPTH_USUAL, false, JOURNAL, NULL},
    {CHECK_LOG, DEPTH_USUAL, false, FILTER_LOG("67108864"), NULL},
    {CHECK_NVLSM, DEPTH_GLANCE, true, NVLSM, NULL},
    {CHECK_KERNEL, DEPTH_USUAL, false, KERNEL_LOG, NULL},
    {CHECK_REGISTRATION, DEPTH_GLANCE, true, REGISTRATION, NULL},
    {CHECK_LINKS, DEPTH_USUAL, false, "run nvidia-smi nvlink --status", NULL},
    {CHECK_TOPOLOGY, DEPTH_USUAL, false, "run nvidia-smi topo --matrix", NULL},
    {CHECK_IMEX, DEPTH_GLANCE, true, SHOW_UNIT("nvidia-imex") "; run nvidia-imex-ctl -N",
     is_bare_tray},
    {CHECK_IMEX, DEPTH_USUAL, false, GUEST_IMEX, is_guest_of_tray},
};

enum place
section_place(const struct diagnosis *diagnosis, enum check check)
{
    bool of_gpus = (check >= CHECK_REGISTRATION && check <= CHECK_TOPOLOGY) || check >= CHECK_DCGM;
    bool of_manager = check >= CHECK_SERVICE && check <= CHECK_KERNEL;

    if (check == CHECK_NVLSM && !diagnosis_has_bridge(diagnosis)) {
        return PLACE_FILE;
    }
    switch (diagnosis->platform) {
    case PLATFORM_BARE:
        return of_gpus || of_manager ? PLACE_HOST : PLACE_FILE;
    case PLATFORM_TRAY:
        return of_gpus || check == CHECK_VERSIONS || check == CHECK_KERNEL || check == CHECK_IMEX
                   ? PLACE_HOST
                   : PLACE_FILE;
    case PLATFORM_SHARED_TRAY:
        if (check == CHECK_DOMAIN) {
            return PLACE_HOST;
        }
        return of_gpus || check == CHECK_IMEX ? PLACE_GUEST : PLACE_FILE;
    case PLATFORM_SHARED:
        if (of_gpus) {
            return PLACE_GUEST;
        }
        if (check == CHECK_SERVICE_VM) {
            return PLACE_HOST;
        }
        return of_manager || check == CHECK_ROUTING ? PLACE_SERVICE_VM : PLACE_FILE;
    case PLATFORM_PASSTHROUGH:
        return of_gpus || of_manager ? PLACE_SERVICE_VM : PLACE_FILE;
    default:
        return PLACE_FILE;
    }
}

static void
append_section(GString *script, enum place place, enum check check, const char *body)
{
    g_string_append_printf(
        script, "echo '" SECTION_MARK " %s %s'\n%s\nprintf '\\n" SECTION_MARK " end %%d\\n' $?\n",
        place_names[place], check_names[check], body);
}

char *
section_inventory(void)
{
    GString *script = g_string_new(NULL);

    g_string_printf(script, PRELUDE, TOOL_SECONDS);
    append_section(script, PLACE_HOST, CHECK_INVENTORY, INVENTORY);
    return g_string_free(script, FALSE);
}

/* NCCL's log is large, and only these of its lines are judged. */
static void
append_collective(GString *script, enum place place, const char *command)
{
    g_autofree char *quoted = g_shell_quote(command);
    g_autofree char *body = g_strdup_printf(
        "NCCL_DEBUG=INFO run sh -c %s 2>&1 | awk '!/NCCL INFO/ || /set by environment/ || (/Socket| nranks | healthMask / && ++count < 200)'",
        quoted);

    append_section(script, place, CHECK_COLLECTIVE, body);
}

static void
append_proof(GString *script, const struct diagnosis *diagnosis, const struct settings *settings,
             enum place place)
{
    g_autofree char *single =
        g_strdup_printf("%s -b 8 -e 8G -f 2 -g %d", settings->all_reduce_command, diagnosis->gpus);

    append_section(script, place, CHECK_DCGM, "run dcgmi diag -r 3 -j");
    append_collective(script, place, single);
    if (*settings->multi_node_command) {
        append_collective(script, place, settings->multi_node_command);
    }
}

static int
seconds_for_a_tool(const struct settings *settings, enum depth depth)
{
    if (depth == DEPTH_PROOF) {
        return settings->proof_timeout;
    }
    return depth == DEPTH_GLANCE ? GLANCE_SECONDS : TOOL_SECONDS;
}

char *
section_script(const struct diagnosis *diagnosis, const struct settings *settings, enum place place,
               enum depth depth)
{
    g_autoptr(GString) script = g_string_new(NULL);

    if (depth == DEPTH_PROOF && section_place(diagnosis, CHECK_DCGM) == place) {
        append_proof(script, diagnosis, settings, place);
    }
    for (const struct section *section = sections; section < sections + G_N_ELEMENTS(sections);
         section++) {
        if (section_place(diagnosis, section->check) == place &&
            (!section->applies || section->applies(diagnosis)) &&
            (section->depth == depth || (section->also_deeper && depth == DEPTH_USUAL))) {
            append_section(script, place, section->check, section->script);
        }
    }
    /* Only the guest's kernel hears of its GPUs' errors. */
    if (depth == DEPTH_USUAL && place == PLACE_GUEST && script->len) {
        append_section(script, place, CHECK_LINKS, "run dmesg | " FILTER_KERNEL("NVRM: Xid"));
    }
    /* Whether that VM has GPUs tells full passthrough from a Service VM. */
    if (depth == DEPTH_USUAL && place == PLACE_SERVICE_VM &&
        diagnosis->platform == PLATFORM_SHARED) {
        append_section(script, place, CHECK_VERSIONS, INVENTORY);
    }
    if (!script->len) {
        return NULL;
    }
    return g_strdup_printf(PRELUDE "%s", seconds_for_a_tool(settings, depth), script->str);
}

char *
section_of_line(enum place place, enum check check, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);

    g_autofree char *text = g_strdup_vprintf(format, arguments);

    va_end(arguments);

    g_autofree char *line = text_one_line(text);

    return g_strdup_printf(SECTION_MARK " %s %s\n%s%s\n" SECTION_MARK " end 1\n",
                           place_names[place], check_names[check],
                           place == PLACE_GUEST ? GUEST_QUOTE : "", line);
}

static bool
begins_section_of(const char *script, const char *line)
{
    if (!g_str_has_prefix(line, SECTION_MARK " guest ")) {
        return false;
    }

    g_autofree char *command = g_strdup_printf("echo '%s'\n", line);

    return strstr(script, command) != NULL;
}

char *
section_quote_guest(const char *script, const char *output)
{
    GString *text = g_string_new(NULL);
    bool in_section = false;

    for (const char *at = output; *at;) {
        size_t length = strcspn(at, "\r\n");
        g_autofree char *line = g_strndup(at, length);

        if (begins_section_of(script, line)) {
            g_string_append_printf(text, "%s\n", line);
            in_section = true;
        } else if (in_section) {
            g_auto(GStrv) end = text_capture("^" SECTION_MARK " end \\d{1,3}$", line);

            g_string_append_printf(text, "%s%s\n", end ? "" : GUEST_QUOTE, line);
            in_section = !end;
        }
        at += length + (at[length] != '\0');
    }
    return g_string_free(text, FALSE);
}
