// The planes that this daemon has.  No page knows any by name.
import {get} from "./api.js";

/** @import {FabricKind, Plane, Tenant} from "./types.js" */

/** @type {?{"x-planes": Plane[], "x-fabric-kinds"?: FabricKind[]}} */
let known = null;

// They change only with the daemon, and a new daemon means a new sign-in.
addEventListener("session", () => known = null);

export async function loadPlanes() {
    known ??= await get("openapi.json");
}

export function planes() {
    return known?.["x-planes"] ?? [];
}

export function fabricKinds() {
    return known?.["x-fabric-kinds"] ?? [];
}

/**
 * Whether its ports are GPUs.
 * @param {Plane | undefined} plane
 */
export function joinsGpus(plane) {
    return plane?.roles.some(({gpu}) => gpu) ?? false;
}

/** @param {string} role */
export function planeOfRole(role) {
    return planes().find((plane) => plane.roles.some(({name}) => name === role));
}

/** @param {string} role */
export function isRail(role) {
    return planes().some((plane) => plane.roles.some(({name, rail}) => name === role && rail));
}

/** @param {string} pool */
export function poolTitle(pool) {
    return planes().flatMap((plane) => plane.numbers).find((number) => number.pool === pool)?.pool_title ?? pool;
}

/**
 * @param {Tenant} tenant
 * @param {string} member One that a plane adds.
 */
export function valueOf(tenant, member) {
    return /** @type {Record<string, ?string | number>} */ (/** @type {unknown} */ (tenant))[member] ?? null;
}

/**
 * Its name by its first number, such as "VNI 10100"; null if the tenant is not on that plane.
 * @param {Tenant} tenant
 * @param {Plane | undefined} plane
 */
export function networkOf(tenant, plane) {
    const first = plane?.numbers[0];

    if (!first || valueOf(tenant, first.member) === null) {
        return null;
    }
    return `${first.label} ${valueOf(tenant, first.member)}`;
}

/**
 * The same with its other numbers and its settings.
 * @param {Tenant} tenant
 * @param {Plane} plane
 */
export function describeNetwork(tenant, plane) {
    if (!networkOf(tenant, plane)) {
        return null;
    }
    return [...plane.numbers, ...plane.settings.map((member) => ({member, label: member}))]
        .filter(({member}) => valueOf(tenant, member) !== null)
        .map(({member, label}) => `${label} ${valueOf(tenant, member)}`).join(", ");
}

/**
 * "3", or "3 plane 1" on a NIC with several planes.
 * @param {{rail: number, rail_plane?: number}} port
 */
export function railOf({rail, rail_plane: plane}) {
    return plane === undefined ? String(rail) : `${rail} plane ${plane}`;
}
