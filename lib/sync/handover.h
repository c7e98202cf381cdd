/* A hook on a front-end hands its sync to the daemon, which has its connections open already.
 *
 * The hook sends one line of JSON.  The daemon sends empty lines as signs of life, and then one
 * line of JSON.  After anything else the hook does the sync itself, which is always safe to repeat.
 */
#pragma once

#include "sync/sync.h"
#include "util/location.h"
#include "util/stream.h"

#define HANDOVER_DIR FRONTEND_STATE_DIR "/hooks"
#define HANDOVER_SOCKET HANDOVER_DIR "/socket"

/* How often the daemon is to give a sign of life. */
#define HANDOVER_SIGN_MS 200

/* As sync_vm(), by the daemon if it will. */
enum exit_status handover_sync_vm(const struct sync *sync, const struct vm_event *event,
                                  GPtrArray *report);

/* Likewise sync_after_change().  'xml' is what 'vm' was parsed from. */
enum exit_status handover_after_change(const struct sync *sync, const struct vm *vm,
                                       const char *xml, GPtrArray *report);

/* The daemon's side: does what 'request' asks for the hook at 'caller', with the settings as they
 * are now, and returns the answer.  If it fails, it has done nothing. */
json_t *handover_serve(const json_t *request, const struct plane *const *planes,
                       const struct stream *caller, GError **error);
