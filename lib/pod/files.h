/* All the files of a pod's plan. */
#pragma once

#include "pod/pod.h"

#define POD_SCRIPTS "switches"

struct pod_file {
    char *name; /* Within the plan's directory. */
    char *text;
};

/* An array of struct pod_file.  The first is pod.conf, with 'conf_text'. */
GPtrArray *pod_files(const struct pod *pod, const char *conf_text);
