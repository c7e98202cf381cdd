/* Requests to UFM's REST API: credentials, tokens, retries and the breaker. */
#pragma once

#include "planes/infiniband/fabrics.h"
#include "util/deadline.h"
#include "util/json.h"

struct ufm *ufm_open(const struct fabric *fabric, deadline_t deadline);
void ufm_close(struct ufm *ufm);

/* Its requests then count for nothing in the breaker, so that their failures refuse no boot. */
void ufm_spare_breaker(struct ufm *ufm);

/* How many of our former tokens UFM may still take. */
size_t ufm_count_unrevoked(const struct fabric *fabric);

/* 'path' follows the prefix.  It is tried up to three times.  No message quotes a reply. */
json_t *ufm_get(struct ufm *ufm, const char *path, GError **error);

/* Takes 'body', which may be NULL.  It is sent once: after ERROR_RETRY, read before you repeat it.
 * 404 is ERROR_NOT_FOUND. */
bool ufm_send(struct ufm *ufm, const char *method, const char *path, json_t *body, GError **error);
