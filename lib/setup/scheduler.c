/* Having oned run our scheduler driver in place of the stock one. */
#include "setup/run.h"
#include "util/location.h"
#include "util/text.h"

#define STOCK "rank"
#define OURS "onefabric"
#define OPTION "(?:-p|--placer)[ =]*"

/* Only in the line of arguments of a SCHED_MAD that is no comment. */
#define IN_ONED_CONF                                                                                                   \
    "(?m)(^\\h*SCHED_MAD\\h*=\\h*\\[[^]]*?^[^#\\n]*?|^\\h*SCHED_MAD\\h*=[^#\\n]*?)(ARGUMENTS\\h*=\\h*\"[^\"]*?" OPTION \
    ")%s\\b"

char *
scheduler_choose(const char *oned_conf, bool ours)
{
    g_autofree char *pattern = g_strdup_printf(IN_ONED_CONF, ours ? STOCK : OURS);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);

    return g_regex_replace(regex, oned_conf, -1, 0, ours ? "\\1\\2" OURS : "\\1\\2" STOCK, 0, NULL);
}

static char *
arguments_in_force(struct run *run, GError **error)
{
    g_autoptr(xmlDoc) config =
        one_call_xml(run->request->one, error, "OPENNEBULA_CONFIGURATION", "one.system.config", "");

    return xml_text(xmlDocGetRootElement(config), "SCHED_MAD/ARGUMENTS");
}

static bool
names(const char *arguments, const char *driver)
{
    g_autofree char *pattern = g_strdup_printf(".*" OPTION "%s( .*)?", driver);

    return text_matches(pattern, arguments);
}

bool
scheduler_is_in_use(struct run *run)
{
    if (!run->request->hosts) {
        return true;
    }

    g_autoptr(GError) error = NULL;
    g_autofree char *arguments = arguments_in_force(run, &error);

    return error || names(arguments, OURS);
}

void
scheduler_check(struct run *run)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *arguments = arguments_in_force(run, &error);

    if (error) {
        item_fail(run, "oned", "scheduler", error);
    } else if (run->request->undo && names(arguments, OURS)) {
        item_add(
            run, "oned", "scheduler", "note", NULL,
            "oned runs scheduler/onefabric/place until it is restarted, so that script stays and calls the stock driver; 'setup --undo' removes it afterwards");
    } else if (run->request->undo || names(arguments, OURS)) {
        item_add(run, "oned", "scheduler", "ok", NULL, "%s",
                 run->request->undo ? "not ours" : "in force");
    } else if (names(arguments, STOCK) && run->settings->placement) {
        item_add(
            run, "oned", "scheduler", item_needs_operator(run), NULL,
            "oned schedules without regard to partitions until it is restarted%s: run 'sudo systemctl restart opennebula' on each front-end, one at a time",
            run->request->check ? " after setup" : "");
    } else {
        item_add(
            run, "oned", "scheduler", "note", NULL,
            "only '-p rank' in the SCHED_MAD of OpenNebula 7 is wrapped, and only with placement = on; hosts are chosen without regard to partitions");
    }
}
