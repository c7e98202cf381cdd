/* What 'verify' and 'reach' share: observing the devices and who holds them, for lib/proof. */
#pragma once

#include "jobs/job.h"
#include "model/observation.h"

/* An observation in which nothing has been read yet.  'hosts' are all of the cloud's. */
struct observation *prove_begin(const struct job_context *context, const GPtrArray *hosts);

/* For a sync's 'witness', whose 'observation' gets the readings of each round's hosts. */
void prove_witness(const struct sync *sync, const struct plane_run *run);

/* Reads the VMs' virtual NICs and their vNets ahead of prove_observe(), which tells of a failure.
 */
bool prove_read_leases(struct one *one, const GPtrArray *hosts, struct readings *readings);

/* Once 'hosts' have been witnessed, observes the virtual NICs and the fabrics.  With 'whole_cloud'
 * the NICs are those of all VMs. */
void prove_observe(const struct sync *sync, const GPtrArray *hosts, bool whole_cloud);

/* The paths of leaks_find().  The hosts at their ends are read again, so that none is owed to a VM
 * that started or stopped while the devices were read. */
GPtrArray *prove_find_leaks(const struct sync *sync, const GPtrArray *hosts);

/* [{"plane", "detail"}] for an array of struct observation_note. */
json_t *prove_notes_to_json(const GArray *notes);

/* The first of what was not seen that stands in the way of any proof, or NULL. */
const struct observation_note *prove_find_obstacle(const struct observation *observation);
