/* The promise holds after every step, whatever goes wrong; and afterwards one sync mends all.
 *
 * A run is a row of episodes with seeds that count up.  Each has a new cloud in a process of its
 * own, so its seed alone repeats it. */
#include <ftw.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "unit/promise/model.h"

#define EPISODE_OPERATIONS 250
#define CONVERGE_EVERY 125
#define PLANES_EVERY 3 /* Episodes. */
#define CLEANING_EVERY 4
#define SEED_WITH_BOTH 2
#define SHORT_EPISODE 100 /* The default is two of these: a plain one, and one with both. */
#define REPEATED_RUN 20
#define OVERLAP_PERCENT 25
#define FREEZE_PERCENT 8
#define MOST_FROZEN_SECONDS 150
#define OPERATIONS_FOR_A_TRIAL 20
#define EPISODE_SECONDS 600 /* Real ones, against a deadlock. */
#define TRACE_LINES 80
#define TRACE_WIDTH 240
#define MOST_KINDS 80

enum episode_kind {
    ANY_EPISODE,
    WITH_RACKS,
    WITH_PLANES,
    WITH_CLEANING,
    WITH_TRIALS,
    N_EPISODE_KINDS
};

/* Shared with each episode's process, so that even a crash leaves its account. */
static struct model_account {
    int counts[MOST_KINDS];
    gint64 sightings[N_SIGHTINGS];
    int operations[N_EPISODE_KINDS];
    guint digest; /* Of all lines of the trace. */
    int n_lines;
    char lines[TRACE_LINES][TRACE_WIDTH];
} * account;

static const struct {
    const char *name;
    int least_per_thousand;
    enum episode_kind needs;
} sighting_kinds[N_SIGHTINGS] = {
    [SEEN_START] = {"starts with devices", 30},
    [SEEN_REFUSAL] = {"refusals", 5},
    [SEEN_HOT_ATTACH] = {"hot attaches", 2},
    [SEEN_RUNNING_PORT] = {"looks at a running VM's port", 300},
    [SEEN_PARKED_CLAIM] = {"claims of 'parked'", 30},
    [SEEN_ISOLATED_CLAIM] = {"claims of 'isolated'", 10},
    [SEEN_SUSPENSION] = {"suspensions", 1},
    [SEEN_OVERLAP] = {"overlaps", 20},
    [SEEN_CONVERGENCE] = {"convergences", 4},
    [SEEN_THAW] = {"thaws", 5},
    [SEEN_TIMELY_VM] = {"timely boots and stops", 5, WITH_TRIALS},
    [SEEN_TIMELY_REPAIR] = {"timely repairs", 5, WITH_TRIALS},
    [SEEN_TAKEOVER] = {"takeovers from a frozen program", 2, WITH_TRIALS},
    [SEEN_GPU_START] = {"GPUs of trays in starts", 10, WITH_RACKS},
    [SEEN_GPUS_APART] = {"looks at two tenants' GPUs in a rack", 4, WITH_RACKS},
    [SEEN_SIBLING] = {"starts on a NIC with two planes", 8, WITH_PLANES},
    [SEEN_PLANE_AWAY] = {"starts in a plane's maintenance", 5, WITH_PLANES},
    [SEEN_CLEANED_DEVICE] = {"starts with a cleaned device", 5, WITH_CLEANING},
};

static gboolean verbose;
static GRand *chance;
static const struct operation *kinds[MOST_KINDS];
static int n_kinds;
static int total_weight;
static int weight_without_racks;

int
random_below(int limit)
{
    return g_rand_int_range(chance, 0, limit);
}

bool
random_percent(int percent)
{
    return random_below(100) < percent;
}

void
trace(const char *format, ...)
{
    char *line = account->lines[account->n_lines++ % TRACE_LINES];
    g_autoptr(GString) text = g_string_new(NULL);
    va_list arguments;

    va_start(arguments, format);
    g_string_vprintf(text, format, arguments);
    va_end(arguments);
    /* It differs from run to run. */
    if (cloud.directory) {
        g_string_replace(text, cloud.directory, "", 0);
    }
    g_strlcpy(line, text->str, TRACE_WIDTH);
    account->digest = account->digest * 31 + g_str_hash(line);
    if (verbose) {
        puts(line);
    }
}

void
violation(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    trace("The promise is broken: %s", text);
    fflush(stdout);
    _exit(EXIT_FAILURE);
}

void
sight(enum sighting sighting)
{
    account->sightings[sighting]++;
}

static void
add_kinds(const struct operation *table)
{
    for (const struct operation *kind = table; kind->name; kind++) {
        g_assert(n_kinds < MOST_KINDS);
        kinds[n_kinds++] = kind;
        total_weight += kind->weight;
    }
}

/* Those that need racks come last. */
static void
list_kinds(void)
{
    add_kinds(life_operations);
    add_kinds(order_operations);
    add_kinds(fault_operations);
    add_kinds(cleaning_operations);
    weight_without_racks = total_weight;
    add_kinds(rack_order_operations);
    add_kinds(rack_fault_operations);
}

static int
pick_kind(void)
{
    int kind = 0;
    int weight = world.n_racks ? total_weight : weight_without_racks;

    for (int at = random_below(weight); at >= kinds[kind]->weight; kind++) {
        at -= kinds[kind]->weight;
    }
    return kind;
}

static void
run_operation(void *unused G_GNUC_UNUSED)
{
    int kind = pick_kind();

    while (!kinds[kind]->run()) {
        kind = pick_kind();
    }
    account->counts[kind]++;
    judge_step();
    faults_age();
}

/* The second begins some way into the first. */
static void
run_two_at_once(void)
{
    int turn = tasks_turn();

    trace("-- two at once:");

    int second = tasks_add(run_operation, NULL);

    run_operation(NULL);
    if (turn != tasks_turn()) {
        sight(SEEN_OVERLAP);
    }
    tasks_wait(second, G_MAXINT64);
    trace("-- both have ended");
}

/* If one of its programs does freeze, the next operations go on beside it. */
static void
run_one_that_may_freeze(void)
{
    int task = tasks_add(run_operation, NULL);

    freezes_plan(task, 1 + random_below(MOST_FROZEN_SECONDS));
    tasks_wait_for_freeze(task);
    freezes_cancel();
}

static void
run_operations(int count)
{
    for (int done = 0; done < count; done++) {
        if (done + 2 <= count && random_percent(OVERLAP_PERCENT)) {
            run_two_at_once();
            done++;
        } else if (tasks_is_alone() && random_percent(FREEZE_PERCENT)) {
            run_one_that_may_freeze();
        } else {
            run_operation(NULL);
        }
        clock_sleep((gint64)random_below(20) * G_USEC_PER_SEC);
    }
    tasks_wait_for_all();
}

static void
run_episode(guint32 seed, int operations)
{
    chance = g_rand_new_with_seed(seed);
    g_random_set_seed(seed);
    tasks_start();
    world_start(seed % PLANES_EVERY == SEED_WITH_BOTH);
    if (seed % CLEANING_EVERY == SEED_WITH_BOTH) {
        cleanings_start();
    }

    /* A trial takes any free port for any tenant. */
    const bool is[N_EPISODE_KINDS] = {[ANY_EPISODE] = true,
                                      [WITH_RACKS] = world.n_racks > 0,
                                      [WITH_PLANES] = cloud.has_planes,
                                      [WITH_CLEANING] = world.cleans,
                                      [WITH_TRIALS] = !cloud.has_planes && !world.cleans};

    for (int kind = 0; kind < N_EPISODE_KINDS; kind++) {
        account->operations[kind] += is[kind] ? operations : 0;
    }
    tasks_take_clock();
    drivers_start();
    faults_start();
    judge_start();
    for (int left = operations; left > 0; left -= CONVERGE_EVERY) {
        int count = MIN(left, CONVERGE_EVERY);

        run_operations(count);
        orders_converge();
        if (is[WITH_TRIALS]) {
            trials_run(count / OPERATIONS_FOR_A_TRIAL);
        }
    }
    judge_stop();
    drivers_stop();
    world_stop();
    tasks_stop();
    g_rand_free(chance);
}

static int
remove_entry(const char *path, const struct stat *info G_GNUC_UNUSED, int type G_GNUC_UNUSED,
             struct FTW *place G_GNUC_UNUSED)
{
    return remove(path);
}

/* In memory unless TMPDIR is set, since each hook makes and removes files. */
static const char *
temporary_root(void)
{
    if (g_getenv("TMPDIR")) {
        return g_getenv("TMPDIR");
    }
    return access("/dev/shm", W_OK) == 0 ? "/dev/shm" : "/tmp";
}

static bool
episode_passes(guint32 seed, int operations)
{
    g_autofree char *directory = g_build_filename(temporary_root(), "onefabric-model-XXXXXX", NULL);
    int status = 0;

    if (!g_mkdtemp(directory)) {
        g_error("cannot make %s", directory);
    }
    account->n_lines = 0;
    account->digest = 0;
    fflush(stdout);

    pid_t pid = fork();

    if (pid == 0) {
        alarm(EPISODE_SECONDS);
        g_setenv("TMPDIR", directory, TRUE);
        run_episode(seed, operations);
        exit(EXIT_SUCCESS);
    }

    bool passed = pid > 0 && waitpid(pid, &status, 0) == pid && status == 0;

    nftw(directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    return passed;
}

static bool
repeats_itself(guint32 seed, int operations)
{
    struct model_account first = *account;

    verbose = FALSE;
    episode_passes(seed, operations);

    bool same = account->digest == first.digest && account->n_lines == first.n_lines;

    *account = first;
    return same;
}

static void
report_failure(const char *program, guint32 seed, int operations)
{
    for (int i = MAX(account->n_lines - TRACE_LINES, 0); !verbose && i < account->n_lines; i++) {
        puts(account->lines[i % TRACE_LINES]);
    }
    printf("\nThe episode with seed %u failed, and %s when run again.  To see all of it:\n", seed,
           repeats_itself(seed, operations) ? "did the same" : "did NOT do the same");
    printf("    %s --seed %u --operations %d --verbose\n", program, seed, operations);
}

static double
processor_seconds(void)
{
    struct rusage usage;

    getrusage(RUSAGE_CHILDREN, &usage);
    return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / G_USEC_PER_SEC;
}

/* Returns whether the judge has seen enough of everything. */
static bool
report_success(int operations, double seconds)
{
    bool enough = true;

    for (int i = 0; i < n_kinds; i++) {
        printf("%s%s %d", i ? ", " : "Did: ", kinds[i]->name, account->counts[i]);
    }
    for (int i = 0; i < N_SIGHTINGS; i++) {
        gint64 chances = account->operations[sighting_kinds[i].needs];
        bool few = account->sightings[i] < chances * sighting_kinds[i].least_per_thousand / 1000;

        printf("%s%" G_GINT64_FORMAT " %s%s", i ? ", " : "\nSaw: ", account->sightings[i],
               sighting_kinds[i].name, few ? " (TOO FEW)" : "");
        enough &= !few;
    }
    printf(
        "\n%d operations without a violation: %.0f a second, and %.0f a second of processor time\n",
        operations, operations / seconds, operations / processor_seconds());
    return enough;
}

int
main(int argc, char **argv)
{
    int first_seed = 1;
    gboolean keeps_going = FALSE;
    int length = argc > 1 ? EPISODE_OPERATIONS : SHORT_EPISODE;
    int operations = 2 * SHORT_EPISODE;
    const GOptionEntry options[] = {
        {"seed", 0, 0, G_OPTION_ARG_INT, &first_seed, "That of the first episode", "N"},
        {"operations", 0, 0, G_OPTION_ARG_INT, &operations, "How many to make", "N"},
        {"keep-going", 0, 0, G_OPTION_ARG_NONE, &keeps_going, "Go on after an episode that fails",
         NULL},
        {"verbose", 0, 0, G_OPTION_ARG_NONE, &verbose, "Print every step", NULL},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_autoptr(GError) error = NULL;

    g_option_context_add_main_entries(context, options, NULL);
    if (!g_option_context_parse(context, &argc, &argv, &error) || argc > 1 || operations < 1) {
        fprintf(stderr, "%s; see --help\n", error ? error->message : "wrong use");
        return 2;
    }
    account =
        mmap(NULL, sizeof *account, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    g_assert(account != MAP_FAILED);
    list_kinds();

    gint64 began = g_get_monotonic_time();
    guint32 seed = (guint32)first_seed;
    int failures = 0;

    for (int left = operations; left > 0; left -= length, seed++) {
        if (episode_passes(seed, MIN(left, length))) {
            continue;
        }
        report_failure(argv[0], seed, MIN(left, length));
        if (!keeps_going) {
            return EXIT_FAILURE;
        }
        failures++;
    }
    if (failures) {
        printf("%d episodes failed\n", failures);
        return EXIT_FAILURE;
    }
    if (!report_success(operations, (double)(g_get_monotonic_time() - began) / G_USEC_PER_SEC)) {
        return EXIT_FAILURE;
    }

    /* A failure would be of little use if its seed did not bring it back. */
    if (!episode_passes(seed, REPEATED_RUN) || !repeats_itself(seed, REPEATED_RUN)) {
        report_failure(argv[0], seed, REPEATED_RUN);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
