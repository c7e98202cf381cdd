#include "one/tickets.h"

#include "one/documents.h"

#define FORMAT 1

static void
ticket_free(void *pointer)
{
    struct ticket *ticket = pointer;

    g_free(ticket->frontend);
    g_free(ticket->local_lock);
    g_free(ticket);
}

static void *
parse_ticket(const xmlNode *node)
{
    struct ticket *ticket = g_new(struct ticket, 1);

    *ticket = (struct ticket){xml_int(node, "ID", -1),
                              documents_text_at(node, "TEMPLATE/ONEFABRIC_FRONTEND"),
                              documents_text_at(node, "TEMPLATE/ONEFABRIC_LOCK")};
    if (!ticket->frontend || !ticket->local_lock) {
        ticket_free(ticket);
        return NULL;
    }
    return ticket;
}

GPtrArray *
one_read_tickets(struct one *one, GError **error)
{
    return documents_read(one, DOCUMENT_TICKET, parse_ticket, ticket_free, error);
}

int
one_take_ticket(struct one *one, const char *frontend, const char *local_lock, GError **error)
{
    g_autofree char *escaped_frontend = documents_escape(frontend);
    g_autofree char *escaped_lock = documents_escape(local_lock);
    g_autofree char *text = g_strdup_printf(
        "NAME=\"ticket for the wiring\"\nONEFABRIC_FRONTEND=\"%s\"\nONEFABRIC_LOCK=\"%s\"\n",
        escaped_frontend, escaped_lock);

    return documents_create(one, DOCUMENT_TICKET, FORMAT, text, error);
}
