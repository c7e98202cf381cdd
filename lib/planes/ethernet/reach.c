#include "planes/ethernet/reach.h"

#include "planes/ethernet/session.h"
#include "util/each.h"
#include "util/file.h"
#include "util/location.h"
#include "util/parallel.h"
#include "util/stamp.h"

#define ANSWERS_FILE FRONTEND_STATE_DIR "/leaves.json"
#define KEPT_SECONDS 30

/* Every pending VM waits for this. */
#define LOGIN_SECONDS 4

struct leaf_login {
    const char *address;
    bool answered;
};

static void
try_leaf(void *item, void *context)
{
    const struct settings *settings = context;
    struct leaf_login *attempt = item;
    g_autoptr(GError) error = NULL;
    g_autoptr(leaf_session_t) session = leaf_session_open(
        settings, attempt->address, NULL, deadline_in(settings->sync_timeout), &error);

    if (!session) {
        return;
    }

    deadline_t deadline = deadline_in(LOGIN_SECONDS);
    g_autofree char *busy = NULL;

    /* NVUE may be dead behind a good login.  If it is only slow, it may be in an apply. */
    attempt->answered = session->api->find_busy(&session->nvue, &busy, deadline, &error) ||
                        deadline_passed(deadline);
}

static json_t *
read_answers(void)
{
    g_autofree char *path = location_expand(ANSWERS_FILE);
    g_autoptr(json_t) kept = json_load_file(path, 0, NULL);

    return json_is_object(kept) ? g_steal_pointer(&kept) : json_object();
}

static void
write_answers(const json_t *known)
{
    g_autofree char *path = location_expand(ANSWERS_FILE);
    g_autofree char *line = json_to_line(known);

    file_replace(path, line, NULL);
}

/* The time stays, so that the placer asks for itself as soon as it would have. */
void
leaves_note_answer(const char *address, bool answered)
{
    static GMutex mutex;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mutex);
    g_autoptr(json_t) known = read_answers();
    g_autoptr(json_t) news = json_pack("{s:{s:b}}", address, "answered", answered);

    if (json_is_false(json_at(json_object_get(known, address), "answered")) == answered) {
        json_object_update_recursive(known, news);
        write_answers(known);
    }
}

const char *
leaves_find_known_away(const GPtrArray *addresses)
{
    g_autoptr(json_t) known = read_answers();

    FOR_EACH (char, address, addresses) {
        if (json_is_false(json_at(json_object_get(known, address), "answered"))) {
            return address;
        }
    }
    return NULL;
}

void
leaves_find_away(const struct settings *settings, const GPtrArray *addresses, GHashTable *away)
{
    g_autoptr(json_t) known = read_answers();
    g_autoptr(GPtrArray) attempts = g_ptr_array_new_with_free_func(g_free);
    struct settings hurried = *settings;

    FOR_EACH (char, address, addresses) {
        if (stamp_age(json_object_get(known, address), "time") > KEPT_SECONDS) {
            g_ptr_array_add(attempts, g_memdup2(&(struct leaf_login){address, false},
                                                sizeof(struct leaf_login)));
        }
    }
    hurried.connect_timeout = MIN(settings->connect_timeout, LOGIN_SECONDS);
    parallel_each(attempts, PARALLEL_CONNECTIONS, try_leaf, &hurried);
    FOR_EACH (struct leaf_login, attempt, attempts) {
        json_t *answer = json_pack("{s:b}", "answered", attempt->answered);

        stamp_set(answer, "time");
        json_object_set_new(known, attempt->address, answer);
    }
    FOR_EACH (char, address, addresses) {
        if (!json_is_true(json_at(json_object_get(known, address), "answered"))) {
            g_hash_table_add(away, g_strdup(address));
        }
    }
    if (attempts->len) {
        write_answers(known);
    }
}
