/* One HTTP request to nvued's Unix socket, over SSH. */
#pragma once

#include "planes/ethernet/nvue.h"

/* The path follows /nvue_v1, and 'body' may be NULL.  Where sshd will not open the socket, curl on
 * the leaf sends it. */
json_t *nvue_request(struct nvue *nvue, deadline_t deadline, GError **error, const char *method,
                     const json_t *body, const char *path_format, ...) G_GNUC_PRINTF(6, 7);

/* The JSON in the reply on a stream that has ended.  404 is ERROR_NOT_FOUND, 400 is ERROR_FAILED,
 * and a reply that is not whole is ERROR_RETRY. */
json_t *nvue_read_reply(const struct stream *stream, GError **error);
