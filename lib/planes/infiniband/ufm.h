/* Reading UFM's replies.  No I/O. */
#pragma once

#include "planes/infiniband/state.h"
#include "util/json.h"

/* From /resources/pkeys?guids_data=true.  A list without the default partition is not whole. */
struct ib_state *ufm_parse_pkeys(const json_t *reply, GError **error);

/* Adds what /resources/pkeys?qos_conf=true says. */
void ufm_parse_qos(const json_t *reply, struct ib_state *state);

/* The rows of a reply, which is an object if it is paged. */
json_t *ufm_unwrap(const json_t *reply);

/* For one row of /resources/ports.  A port may be neither active nor down. */
bool ufm_port_is_on_switch(const json_t *port);
bool ufm_port_is_active(const json_t *port);
bool ufm_port_is_down(const json_t *port);

/* From /resources/ports, paged or not.  Switches' ports are left out. */
GHashTable *ufm_parse_ports(const json_t *reply);

/* What /app/smconf shows to be unsafe, without any key's value; or NULL. */
const char *ufm_judge_keys(const json_t *reply);
