// The list of tenants, and one tenant across all planes.
import {call, get, session} from "./api.js";
import {chip, loadTenants} from "./devices.js";
import {ask, outcomeOf} from "./dialog.js";
import {badge, button, card, el, field, heading, mono, table} from "./dom.js";
import {describeNetwork, joinsGpus, networkOf, planeOfRole, planes, valueOf} from "./planes.js";

/** @import {Page, Tenant, TenantDevice} from "./types.js" */

function create() {
    ask("New tenant", [
        field("Name", el("input", {name: "name", required: true, maxlength: 63})),
        field("Owner in OpenNebula", el("select", {name: "kind"},
            el("option", {value: "user"}, "A user"), el("option", {value: "group"}, "A group"))),
        field("The owner's name, if it is not the tenant's", el("input", {name: "owner"})),
        field("Description", el("input", {name: "description"})),
        el("p", {class: "quiet"}, "It gets a vNet, and a network on each plane that this site has."),
    ], "Create", async ({name, kind, owner, description}) =>
        outcomeOf(await call("POST", "tenants", {name, description, [kind]: owner ?? name}), `Tenant ${name} is created.`));
}

/** @param {Tenant} tenant */
function ownerOf({user, group}) {
    return user === null ? `group ${group}` : `user ${user}`;
}

/** @param {Tenant} tenant */
function stateOf({state, degraded}) {
    return [badge(state), " ", degraded && badge("degraded")];
}

/**
 * Where no tenant is on a plane of GPUs, it would be mistaken for the NVLink within each host.
 * @param {Tenant[]} tenants
 */
function planesFor(tenants) {
    return planes().filter((plane) => !joinsGpus(plane) || tenants.some((tenant) => networkOf(tenant, plane)));
}

/**
 * The first number of each plane.
 * @param {Tenant[]} tenants
 */
function numberColumns(tenants) {
    return Object.fromEntries(planesFor(tenants).map(({numbers: [{label, member}]}) =>
        [label, (/** @type {Tenant} */ tenant) => valueOf(tenant, member)]));
}

/** @type {Page<Tenant[]>} */
export const tenantsPage = {
    title: "Tenants",
    load: loadTenants,
    draw: (tenants) => [
        heading("Tenants", session()?.operator && button("New tenant", create, {primary: true})),
        card("", table(tenants, {
            Tenant: (row) => chip(row.name), State: stateOf, Owner: ownerOf, ...numberColumns(tenants),
            Assignments: (row) => row.assignments, Description: (row) => row.description,
        }, session()?.operator ? "There is no tenant yet." : "You have no tenant. Your operator can create one.")),
    ],
};

/** @param {Tenant} tenant */
function drawActions({name, state}) {
    /**
     * @param {string} verb
     * @param {string} meaning
     * @param {string} done
     */
    const action = (verb, meaning, done) => button(`${verb}…`, () => ask(`${verb} ${name}`, [el("p", {}, meaning)], verb, async () => {
        const operation = await (verb === "Delete" ? call("DELETE", `tenants/${name}`) : call("POST", `tenants/${name}/${verb.toLowerCase()}`));

        location.hash = verb === "Delete" ? "tenants" : location.hash;
        return outcomeOf(operation, `Tenant ${name} is ${done}.`);
    }));

    const resuming = "Its ports get their networks back, and its VMs may start. A VM that runs in an NVL72 rack may need a restart.";
    const suspending = "Its ports are parked, also those of running VMs, and its boots are refused. "
        + "In an NVL72 rack, the GPUs of its running VMs stop working.";

    return [
        state === "suspended" ? action("Resume", resuming, "resumed") : action("Suspend", suspending, "suspended"),
        action("Delete", "Its networks and assignments go. This is refused while a VM uses it.", "deleted"),
    ];
}

/**
 * @param {string} title
 * @param {?string} network
 * @param {TenantDevice[]} devices
 */
function drawPlane(title, network, devices) {
    return card("", el("div", {class: "bar"}, el("h2", {class: "grow"}, title), el("span", {class: "quiet"}, network || "Not on this plane")),
        table(devices, {
            Host: (row) => row.host, Device: (row) => mono(row.port ?? row.device),
            "Has it": (row) => [row.vm !== null && `VM ${row.vm}`, row.assigned && "assigned"].filter(Boolean).join(", "),
            ...devices.some((row) => row.port) && {Verified: (/** @type {TenantDevice} */ row) =>
                [badge(row.verdict), " ", row.link === "down" && badge("down")]},
        }, "No device."));
}

/** @type {Page<Tenant & {devices: TenantDevice[], unknown?: {host: string, device: ?string, detail: string}[]}>} */
export const tenantPage = {
    title: "Tenant",
    load: async (name) => (await Promise.all([get(`tenants/${encodeURIComponent(name)}`), loadTenants()]))[0],

    draw(tenant) {
        const planeOf = (/** @type {TenantDevice} */ {kind, port}) => kind === "gpu" && port ? planes().find(joinsGpus) : planeOfRole(kind);
        const on = (/** @type {string} */ plane) => tenant.devices.filter((device) => planeOf(device)?.name === plane);
        const shown = planes().filter((plane) => on(plane.name).length || planesFor([tenant]).includes(plane));
        const gpus = tenant.devices.filter(({kind, port}) => kind === "gpu" && !port);
        const facts = {State: stateOf(tenant), Owner: ownerOf(tenant), vNet: tenant.vnet ?? "none",
            "GPU limit": tenant.max_gpus ?? "none", Description: tenant.description ?? "none"};

        return [
            heading(`Tenant ${tenant.name}`, session()?.operator && drawActions(tenant)),
            card("", el("dl", {}, Object.entries(facts).flatMap(([name, value]) => [el("dt", {}, name), el("dd", {}, value)]))),
            ...(tenant.unknown ?? []).map(({host, device, detail}) =>
                el("p", {class: "banner warn"}, `Not known: ${[host, device].filter(Boolean).join(" ")}: ${detail}.`)),
            el("div", {class: "cards wide"},
                shown.map((plane) => drawPlane(plane.title, describeNetwork(tenant, plane), on(plane.name))),
                (gpus.length > 0 || !shown.some(joinsGpus)) && drawPlane("GPUs", "An NVLink partition for each VM", gpus)),
        ];
    },
};
