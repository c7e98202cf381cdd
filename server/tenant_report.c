#include "tenant_report.h"

#include "access.h"
#include "jobs/period.h"
#include "jobs/report_html.h"
#include "runner.h"

/* Ties the request to the tenant that has the name now, if that is the user's. */
static bool
limit_to_own(const struct call *call, json_t *values, GError **error)
{
    const char *name = json_text_at(values, "tenant");
    int id = access_find_tenant(call, name, error);

    if (id < 0) {
        return false;
    }
    if (json_int_at(values, "id", id) != id) {
        return fail(error, ERROR_NOT_FOUND, "there is no tenant '%s'", name);
    }
    json_object_set_new(values, "id", json_integer(id));
    return true;
}

/* A job's complaints and errors are written for operators, and may name anything. */
static json_t *
read_own(const struct call *call, json_t *values, GError **error)
{
    struct period period;

    if (!limit_to_own(call, values, error) ||
        !period_parse(json_text_at(values, "since"), json_text_at(values, "until"), &period,
                      error)) {
        return NULL;
    }

    g_autoptr(json_t) outcome = runner_read(call->server, "report", values, true, NULL);

    if (!outcome) {
        error_set(error, ERROR_UNKNOWN,
                  "the report cannot be made now; try again, or ask an operator");
        return NULL;
    }

    json_t *report = json_copy(json_at(outcome, "result"));

    json_object_del(report, "warning");
    return json_pack("{s:O, s:o}", "exit", json_at(outcome, "exit"), "result", report);
}

json_t *
tenant_report_answer(struct call *call, GError **error)
{
    g_autoptr(json_t) values = json_copy(call->values);

    json_object_set(values, "tenant", json_at(values, "name"));
    json_object_del(values, "name");
    json_object_del(values, "html");
    if (call->who.is_operator) {
        call->outcome = runner_read(call->server, "report", values, true, error);
    } else {
        call->outcome = read_own(call, values, error);
    }
    if (!call->outcome || !json_is_true(json_at(call->values, "html"))) {
        return json_incref(json_at(call->outcome, "result"));
    }

    g_autofree char *page = report_html(json_at(call->outcome, "result"));

    call->content_type = "text/html; charset=utf-8";
    return json_string(page);
}
