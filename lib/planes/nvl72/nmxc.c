#include "planes/nvl72/nmxc.h"

#include <lib/planes/nvl72/nmxc.pb-c.h>

#include "planes/nvl72/nmxc_session.h"

#define SELECT_ALL_GPUS 1
#define READ_TRIES 3
#define READ_PAUSE_MS 200

struct nmxc {
    struct nmxc_session session;
};

static void
name_domain(const struct nmxc *nmxc, GError **error)
{
    g_prefix_error(error, "NVLink domain %s: ", nmxc->session.domain->name);
}

struct nmxc *
nmxc_open(const struct nvl_domain *domain, deadline_t deadline, GError **error)
{
    g_autoptr(nmxc_t) nmxc = g_new0(struct nmxc, 1);

    nmxc->session = (struct nmxc_session){
        .domain = domain, .deadline = deadline, .uuid = g_strdup(domain->domain_uuid)};
    if (!nmxc_session_connect(&nmxc->session, error)) {
        name_domain(nmxc, error);
        return NULL;
    }
    return g_steal_pointer(&nmxc);
}

void
nmxc_close(struct nmxc *nmxc)
{
    if (!nmxc) {
        return;
    }
    nmxc_session_disconnect(&nmxc->session);
    g_free(nmxc->session.uuid);
    g_free(nmxc);
}

void
nmxc_set_deadline(struct nmxc *nmxc, deadline_t deadline)
{
    nmxc->session.deadline = deadline;
}

const char *
nmxc_endpoint(const struct nmxc *nmxc)
{
    return nmxc->session.endpoint;
}

const char *
nmxc_domain_uuid(const struct nmxc *nmxc)
{
    return nmxc->session.uuid;
}

int
nmxc_last_code(const struct nmxc *nmxc)
{
    return nmxc->session.last_code;
}

static struct nmxc_state *
read_once(struct nmxc_session *session, GError **error)
{
    Nmxc__GpuQuery gpu_query = NMXC__GPU_QUERY__INIT;
    Nmxc__PartitionQuery partition_query = NMXC__PARTITION_QUERY__INIT;
    g_autofree char *trouble = NULL;
    int groups = 0;

    if (!nmxc_session_ask_status(session, &groups, &trouble, error)) {
        return NULL;
    }
    gpu_query.selection = SELECT_ALL_GPUS;
    gpu_query.client = session->client;
    partition_query.client = session->client;

    g_autoptr(GBytes) gpus = nmxc_session_call(session, "GetGpuInfoList", &gpu_query.base, error);
    g_autoptr(GBytes) partitions =
        gpus ? nmxc_session_call(session, "GetPartitionInfoList", &partition_query.base, error)
             : NULL;
    struct nmxc_state *state = partitions ? nmxc_state_parse(gpus, partitions, error) : NULL;

    if (state) {
        state->free_multicast_groups = groups;
        state->trouble = g_steal_pointer(&trouble);
    }
    return state;
}

struct nmxc_state *
nmxc_read(struct nmxc *nmxc, GError **error)
{
    struct nmxc_session *session = &nmxc->session;

    for (int tries = 1; session->connection || nmxc_session_connect(session, error); tries++) {
        g_autoptr(GError) cause = NULL;
        struct nmxc_state *state = read_once(session, &cause);
        bool may_pass = error_is(cause, ERROR_RETRY);

        if (state) {
            return state;
        }
        if (!may_pass || tries == READ_TRIES ||
            !deadline_pause(session->deadline, (tries - 1) * READ_PAUSE_MS)) {
            error_set(error, may_pass ? ERROR_RETRY : ERROR_UNKNOWN,
                      "cannot read it from %s: %s; check NMX-C there", session->endpoint,
                      cause->message);
            break;
        }
    }
    name_domain(nmxc, error);
    return NULL;
}

/* 'what' ends before the partition's id. */
static bool
send_write(struct nmxc *nmxc, const char *method, const ProtobufCMessage *request, const char *what,
           int id, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(GBytes) reply = nmxc_session_call(&nmxc->session, method, request, &cause);

    if (reply) {
        return true;
    }
    error_set(error, cause->code, "%s %s partition %d: %s",
              error_is(cause, ERROR_FAILED) ? "NMX-C refuses to"
                                            : "NMX-C did not confirm the call to",
              what, id, cause->message);
    name_domain(nmxc, error);
    return false;
}

static Nmxc__Id
make_id(int number)
{
    Nmxc__Id id = NMXC__ID__INIT;

    id.number = (guint32)number;
    return id;
}

bool
nmxc_create(struct nmxc *nmxc, int id, const char *name, int multicast_limit, const GArray *uids,
            GError **error)
{
    Nmxc__Creation request = NMXC__CREATION__INIT;
    Nmxc__Limits limits = NMXC__LIMITS__INIT;
    Nmxc__Id wanted = make_id(id);
    guint count = uids ? uids->len : 0;
    g_autofree Nmxc__Member *members = g_new(Nmxc__Member, count);
    g_autofree Nmxc__Member **list = g_new(Nmxc__Member *, count);

    for (guint i = 0; i < count; i++) {
        nmxc__member__init(&members[i]);
        members[i].uid = g_array_index(uids, guint64, i);
        list[i] = &members[i];
    }
    limits.multicast_groups = (guint32)multicast_limit;
    request.name = (char *)name;
    request.n_members = count;
    request.members = list;
    request.limits = &limits;
    request.id = &wanted;
    request.client = nmxc->session.client;
    return send_write(nmxc, "CreatePartition", &request.base, "create", id, error);
}

bool
nmxc_delete(struct nmxc *nmxc, int id, GError **error)
{
    Nmxc__Deletion request = NMXC__DELETION__INIT;
    Nmxc__Id wanted = make_id(id);

    request.id = &wanted;
    request.client = nmxc->session.client;
    return send_write(nmxc, "DeletePartition", &request.base, "delete", id, error);
}

struct packed_place {
    Nmxc__Place place;
    Nmxc__Slot slot;
};

static void
pack_place(struct packed_place *packed, const struct nmxc_location *location)
{
    nmxc__place__init(&packed->place);
    nmxc__slot__init(&packed->slot);
    packed->slot.chassis = location->chassis_id;
    packed->slot.slot = location->slot_id;
    packed->slot.host = location->host_id;
    packed->place.slot = &packed->slot;
    packed->place.module = location->module_id;
}

static bool
change(struct nmxc *nmxc, const char *method, const char *what, const struct nmxc_state *state,
       int id, const GArray *uids, GError **error)
{
    const struct nmxc_partition *partition = nmxc_find_partition(state, id);
    Nmxc__Change request = NMXC__CHANGE__INIT;
    Nmxc__Id wanted = make_id(id);
    g_autofree struct packed_place *places = g_new(struct packed_place, uids->len);
    g_autofree Nmxc__Place **list = g_new(Nmxc__Place *, uids->len);

    if (partition && partition->by_location) {
        request.n_places = uids->len;
        request.places = list;
    } else {
        request.n_uids = uids->len;
        request.uids = (guint64 *)(void *)uids->data;
    }
    for (size_t i = 0; i < request.n_places; i++) {
        guint64 uid = g_array_index(uids, guint64, i);
        const struct nmxc_gpu *gpu = nmxc_find_gpu(state, uid);

        if (!gpu) {
            nmxc->session.last_code = 0;
            error_set(error, ERROR_FAILED,
                      "cannot %s partition %d, since NMX-C does not list GPU "
                      "0x%016" G_GINT64_MODIFIER "x; check that its tray is on",
                      what, id, uid);
            name_domain(nmxc, error);
            return false;
        }
        pack_place(&places[i], &gpu->location);
        list[i] = &places[i].place;
    }
    request.id = &wanted;
    request.client = nmxc->session.client;
    request.reroute = true;
    return send_write(nmxc, method, &request.base, what, id, error);
}

bool
nmxc_add(struct nmxc *nmxc, const struct nmxc_state *state, int id, const GArray *uids,
         GError **error)
{
    return change(nmxc, "AddGpusToPartition", "add GPUs to", state, id, uids, error);
}

bool
nmxc_remove(struct nmxc *nmxc, const struct nmxc_state *state, int id, const GArray *uids,
            GError **error)
{
    return change(nmxc, "RemoveGpusFromPartition", "remove GPUs from", state, id, uids, error);
}
