/* Our VRFs: spx<VNI> for a tenant, and one without a VNI to park ports in. */
#pragma once

#include "model/tenant.h"
#include "planes/ethernet/tree.h"
#include "pod/wanted.h" /* PARKING_VRF */

#define VRF_NAME_PATTERN "[A-Za-z0-9][A-Za-z0-9._-]{0,14}"

/* The tenant's VRF on this leaf: the one that it has adopted, if that is here with its VNI. */
char *vrf_name(const struct tree *tree, int vni);

/* The VNI of a tenant's VRF, made or adopted; 0 for any other VRF. */
int vrf_tenant_vni(const struct tree *tree, const char *name);

/* An adopted VRF keeps the operator's settings, and stays when it is unused. */
bool vrf_is_adopted(const struct tree *tree, const char *name);

/* 0 unless the VRF has exactly one. */
int vrf_only_vni(const struct tree *tree, const char *name);

/* The site's addition to each VRF that we make; with an empty path, nothing. */
json_t *vrf_read_fragment(const char *path, GError **error);

bool vrf_check_underlay(const struct tree *tree, GError **error);

/* The VNI in the name of a tenant's VRF; 0 for any other name. */
int vrf_vni_in_name(const char *name);

/* Whether the VRF has no VNI but the one in its name. */
bool vrf_is_as_named(const struct tree *tree, const char *name);

/* Whether the leaf can carry this VNI for us: it has its base configuration, and the operator
 * uses neither the VNI nor our name for it. */
bool vrf_check(const struct tree *tree, int vni, GError **error);

/* Whether the VRF carries IPv6 to other leaves, or is ours to set so. */
bool vrf_check_ipv6(const struct tree *tree, const char *name, GError **error);

/* What a tenant's VRF must contain for one port, which may need 'ipv6'.  'fragment' is the site's
 * addition, or NULL. */
json_t *vrf_definition(const struct tree *tree, int vni, bool ipv6, const json_t *fragment);

/* Whether the VRF imports routes in a way that 'fragment' does not ask for. */
bool vrf_imports_routes(const struct tree *tree, const char *name, const json_t *fragment);

/* A tenant whose VNI, other than 'own_vni', one of these route targets ends in; or NULL.  Those
 * that 'allowed' has too do not count. */
const struct tenant *vrf_target_tenant(const struct tree *tree, const json_t *targets,
                                       const json_t *allowed, int own_vni);

/* A tenant, other than its own, whose routes the VRF takes or to which it gives its own, beyond
 * what the site's fragment says. */
const struct tenant *vrf_routes_to_tenant(const struct tree *tree, const char *name,
                                          const json_t *fragment);
