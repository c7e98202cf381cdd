/* Makes a pod's plan. */
#pragma once

#include "pod/conf.h"
#include "pod/pod.h"

/* A wrong value, an impossible size or an overlap is ERROR_USAGE. */
struct pod *pod_build(const struct pod_conf *conf, GError **error);

/* The same from the text of a pod.conf. */
struct pod *pod_from_text(const char *text, GError **error);
