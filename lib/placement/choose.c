#include "placement/choose.h"

#include "placement/objections.h"
#include "placement/sockets.h"

/* A VM waits for one socket only on a host where one could hold it.  If it has its CPUs already,
 * it does not wait at all. */
static bool
keeps_to_one_socket(const struct chooser *chooser)
{
    const struct vm_needs *needs = chooser->needs;

    if (!chooser->gpus_wanted || !needs->vm || !sockets_wants_one(needs->vm, needs->requests)) {
        return false;
    }

    bool waits = !sockets_are_given(chooser->offer, needs->vm);

    return chooser_finds_one(*chooser, waits ? OVERLOOK_VMS : OVERLOOK_NOTHING, true,
                             &(const char *){0});
}

bool
choice_make(struct offer *offer, const struct vm_needs *needs, struct choice *choice,
            GError **error)
{
    struct chooser chooser = {.offer = offer, .needs = needs};
    enum slot_kind lacking = SLOT_OTHER;
    struct choice first;
    struct choice oneds;

    if (!objections_survey(&chooser, error)) {
        return false;
    }
    chooser.one_socket = keeps_to_one_socket(&chooser);
    if (!chooser_search(&chooser, choice, &lacking)) {
        return objections_name_obstacle(&chooser, error);
    }
    if (!room_holds(offer->room, needs->size)) {
        return obstacle_fail(error, OBSTACLE_FULL, "too little CPU or memory is free");
    }

    /* oned's own pick needs no narrowing, so it wins where it is as good. */
    choice_fit_among(offer, needs, NULL, &first);
    chooser.forced = first.slots;
    if (chooser_search(&chooser, &oneds, &lacking) && choice_compare(&oneds, choice) <= 0) {
        *choice = oneds;
    } else if (choice_fit_among(offer, needs, choice, &first)) {
        memcpy((void *)choice->slots, (void *)first.slots, sizeof first.slots);
    }
    return true;
}
