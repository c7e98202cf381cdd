#include "guesses.h"

/* So many different wrong secrets in a window, from one address, cost no wait. */
#define FREE_PER_USER 5
#define FREE_PER_ADDRESS 30
#define WINDOW ((gint64)60 * G_USEC_PER_SEC)

#define PAUSE ((gint64)GUESSES_PAUSE_SECONDS * G_USEC_PER_SEC)

struct wrong_secret {
    char *user_digest;
    deadline_t expires;
};

struct address_guesses {
    GHashTable *wrong; /* struct wrong_secret, by key_of(). */
    deadline_t next_turn;
};

struct guesses {
    GMutex mutex;
    GHashTable *addresses; /* struct address_guesses */
};

static void
wrong_secret_free(void *pointer)
{
    struct wrong_secret *wrong = pointer;

    g_free(wrong->user_digest);
    g_free(wrong);
}

static void
address_free(void *pointer)
{
    struct address_guesses *address = pointer;

    g_hash_table_unref(address->wrong);
    g_free(address);
}

struct guesses *
guesses_new(void)
{
    struct guesses *guesses = g_new0(struct guesses, 1);

    g_mutex_init(&guesses->mutex);
    guesses->addresses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, address_free);
    return guesses;
}

void
guesses_free(struct guesses *guesses)
{
    g_hash_table_unref(guesses->addresses);
    g_mutex_clear(&guesses->mutex);
    g_free(guesses);
}

static char *
key_of(const struct guess *guess)
{
    return g_compute_hmac_for_string(G_CHECKSUM_SHA256, (const guchar *)guess->user,
                                     strlen(guess->user), guess->secret, -1);
}

static gboolean
has_expired(void *key G_GNUC_UNUSED, void *wrong, void *unused G_GNUC_UNUSED)
{
    return deadline_passed(((struct wrong_secret *)wrong)->expires);
}

/* Returns whether nothing is left to know of the address. */
static gboolean
drop_expired(void *key G_GNUC_UNUSED, void *pointer, void *unused G_GNUC_UNUSED)
{
    struct address_guesses *address = pointer;

    g_hash_table_foreach_remove(address->wrong, has_expired, NULL);
    return !g_hash_table_size(address->wrong) && deadline_passed(address->next_turn);
}

static struct address_guesses *
find_or_add(struct guesses *guesses, const char *name)
{
    struct address_guesses *address = g_hash_table_lookup(guesses->addresses, name);

    if (!address) {
        address = g_new0(struct address_guesses, 1);
        address->wrong = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, wrong_secret_free);
        g_hash_table_insert(guesses->addresses, g_strdup(name), address);
    }
    return address;
}

/* A client that repeats an old password makes one guess, however often it asks. */
static bool
has_too_many_others(const struct address_guesses *address, const char *own_key,
                    const char *user_digest)
{
    GHashTableIter iterator;
    const char *key = NULL;
    const struct wrong_secret *wrong = NULL;
    int of_address = 0;
    int of_user = 0;

    g_hash_table_iter_init(&iterator, address->wrong);
    while (g_hash_table_iter_next(&iterator, (void **)&key, (void **)&wrong)) {
        if (!g_str_equal(key, own_key)) {
            of_address++;
            of_user += g_str_equal(wrong->user_digest, user_digest);
        }
    }
    return of_address >= FREE_PER_ADDRESS || of_user >= FREE_PER_USER;
}

bool
guesses_add(struct guesses *guesses, struct guess *guess)
{
    g_autofree char *key = key_of(guess);
    g_autofree char *user_digest =
        g_compute_checksum_for_string(G_CHECKSUM_SHA256, guess->user, -1);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&guesses->mutex);
    gint64 now = clock_monotonic();

    g_hash_table_foreach_remove(guesses->addresses, drop_expired, NULL);

    struct address_guesses *address = find_or_add(guesses, guess->address);

    guess->turn = 0;
    if (has_too_many_others(address, key, user_digest)) {
        if (address->next_turn > deadline_in(GUESSES_MAX_WAIT_SECONDS)) {
            return false;
        }
        guess->turn = MAX(now, address->next_turn);
        address->next_turn = guess->turn + PAUSE;
    }

    struct wrong_secret wrong = {g_steal_pointer(&user_digest), MAX(now, guess->turn) + WINDOW};

    g_hash_table_insert(address->wrong, g_steal_pointer(&key), g_memdup2(&wrong, sizeof wrong));
    return true;
}

void
guesses_take_back(struct guesses *guesses, const struct guess *guess)
{
    g_autofree char *key = key_of(guess);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&guesses->mutex);
    struct address_guesses *address = find_or_add(guesses, guess->address);

    g_hash_table_remove(address->wrong, key);
    if (guess->turn && address->next_turn == guess->turn + PAUSE) {
        address->next_turn = guess->turn;
    }
}
