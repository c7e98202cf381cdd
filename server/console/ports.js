// Hosts by rails: ports are ticked, previewed, and assigned or released.
import {call} from "./api.js";
import {chip, holderOf, hostFilter, hostMatches, isGpu, loadCloud, tile} from "./devices.js";
import {ask, outcomeOf} from "./dialog.js";
import {button, card, count, el, empty, field, heading, mono, table} from "./dom.js";
import {networkOf, planeOfRole, planes, railOf} from "./planes.js";

/** @import {Host, Page, Port, Tenant} from "./types.js" */
/** @typedef {{host: Host, port: Port, key: string}} Place */

const state = {filter: "", plane: "", tenant: "", cursor: "0-0", ticked: /** @type {Set<string>} */ (new Set())};

/** @type {Record<string, [number, number]>} */
const STEPS = {ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1]};

function redraw() {
    dispatchEvent(new Event("redraw"));
}

/**
 * @param {Host} host
 * @returns {Place[]}
 */
function placesOf(host) {
    return host.ports.map((port) => ({host, port, key: `${host.id}/${port.address}`}));
}

/** @param {Place} place */
function isOurs({port}) {
    return port.verdict !== "foreign";
}

/**
 * One stop for Tab; the arrow keys move within the grid.
 * @param {Place[]} places
 * @param {string} position
 * @param {string} label
 */
function checkbox(places, position, label) {
    const keys = places.filter(isOurs).map((place) => place.key);

    return el("input", {type: "checkbox", id: `cell-${position}`, "aria-label": label, tabindex: -1,
        "aria-disabled": !keys.length && "true", checked: keys.length > 0 && keys.every((key) => state.ticked.has(key)),
        onfocus: () => state.cursor = position,
        onchange: (event) => {
            keys.forEach((key) => event.target.checked ? state.ticked.add(key) : state.ticked.delete(key));
            redraw();
        }});
}

/** @param {KeyboardEvent} event */
function move(event) {
    const step = STEPS[event.key];
    const [row, column] = state.cursor.split("-").map(Number);

    if (step) {
        event.preventDefault();
        document.getElementById(`cell-${row + step[0]}-${column + step[1]}`)?.focus();
    }
}

/** @param {Place[][]} rows */
function drawGrid(rows) {
    const widest = rows.reduce((best, row) => row.length > best.length ? row : best);
    const rails = widest.map(({port}, index) => port.rail_plane === undefined ? String(index + 1) : railOf(port));
    const [noun, word] = isGpu(rows[0][0].port) ? ["GPU", "GPU"] : ["Rail", "rail"];
    const grid = el("div", {class: "scroll grid", onkeydown: move}, el("table", {},
        el("thead", {}, el("tr", {},
            el("th", {scope: "col"}, el("label", {}, checkbox(rows.flat(), "0-0", "All ports"), "All")),
            rails.map((name, rail) => el("th", {scope: "col"}, el("label", {},
                checkbox(rows.flatMap((row) => row[rail] ?? []), `0-${rail + 1}`, `${noun} ${name}`), `${noun} ${name}`))))),
        el("tbody", {}, rows.map((row, index) => el("tr", {},
            el("th", {scope: "row"}, el("label", {}, checkbox(row, `${index + 1}-0`, `All of ${row[0].host.name}`), row[0].host.name)),
            row.map((place, rail) => el("td", {}, tile("label", place.port,
                checkbox([place], `${index + 1}-${rail + 1}`, `${place.host.name} ${word} ${rails[rail]}, ${holderOf(place.port)}`)))))))));

    (grid.querySelector(`#cell-${state.cursor}`) ?? grid.querySelector("input"))?.setAttribute("tabindex", "0");
    grid.addEventListener("focusin", (event) => {
        grid.querySelector("[tabindex='0']")?.setAttribute("tabindex", "-1");
        /** @type {HTMLElement} */ (event.target).setAttribute("tabindex", "0");
    });
    return grid;
}

/**
 * @param {Place} place
 * @param {Tenant} tenant
 * @param {boolean} assigning
 */
function effectOn({host, port}, tenant, assigning) {
    const network = networkOf(tenant, planeOfRole(port.role));

    if (assigning === (port.assigned_to === tenant.name)) {
        return "No change.";
    }
    if (!assigning) {
        return port.vm === null ? "Is parked, and free for others." : `Stays with VM ${port.vm} until that stops.`;
    }
    if (port.assigned_to || (port.vm !== null && port.tenant !== tenant.name)) {
        return `⚠ Will be refused: ${port.assigned_to ? "release it first" : `VM ${port.vm} has it`}.`;
    }
    if (!network) {
        return "⚠ The tenant has no network on this plane.";
    }
    if (host.mode !== "enforce") {
        return "⚠ Is only recorded, since the host does not enforce.";
    }
    return host.bare_metal ? `Joins ${network}.` : `Is kept for the tenant's VMs, in ${network}.`;
}

/**
 * @param {Place[]} places
 * @param {Tenant} tenant
 * @param {"assign" | "release"} verb
 */
function preview(places, tenant, verb) {
    const ports = count(places.length, "port");
    const assigning = verb === "assign";

    ask(assigning ? `Assign ${ports} to ${tenant.name}` : `Release ${ports} from ${tenant.name}`, [table(places, {
        Host: ({host}) => host.name, Rail: ({port}) => railOf(port), Port: ({port}) => mono(port.port),
        Now: ({port}) => chip(port.tenant) ?? holderOf(port), Then: (place) => effectOn(place, tenant, assigning),
    })], assigning ? "Assign" : "Release", async () => {
        const operation = await call("POST", `tenants/${tenant.name}/${verb}`, {
            host: [...new Set(places.map(({host}) => String(host.id)))], device: places.map(({key}) => key)});

        state.ticked.clear();
        redraw();
        return outcomeOf(operation, `${tenant.name} ${assigning ? "has" : "no longer has"} ${ports}.`);
    });
}

/**
 * @param {"plane" | "tenant"} name
 * @param {[string, string][]} choices
 */
function select(name, choices) {
    state[name] = choices.some(([value]) => value === state[name]) ? state[name] : choices[0]?.[0] ?? "";
    return el("select", {id: name, onchange: (event) => {
        state[name] = event.target.value;
        redraw();
    }}, choices.map(([value, text]) => el("option", {value, selected: value === state[name]}, text)));
}

/** @type {Page<{hosts: Host[], tenants: Tenant[]}>} */
export const portsPage = {
    title: "Ports",
    load: loadCloud,

    draw({hosts, tenants}) {
        const all = hosts.flatMap(placesOf);
        const number = (/** @type {string} */ plane) => all.filter(({port}) => port.plane === plane).length;
        const wired = planes().filter(({name}) => number(name)).sort((a, b) => number(b.name) - number(a.name));
        const plane = select("plane", wired.map(({name, title}) => [name, title]));
        const owners = select("tenant", [["", "Choose…"], ...tenants.map(({name}) => /** @type {[string, string]} */ ([name, name]))]);
        const rows = hosts.filter((host) => hostMatches(host, state.filter))
            .map((host) => placesOf(host).filter(({port}) => port.plane === state.plane)).filter((row) => row.length);
        const ticked = all.filter((place) => isOurs(place) && state.ticked.has(place.key));
        const tenant = tenants.find(({name}) => name === state.tenant);
        const disabled = !tenant || !ticked.length;

        return !all.length ? [heading("Ports"), card("", empty("No port is wired yet. Begin with 'onefabric wiring import'."))] : [
            heading("Ports", el("span", {class: "quiet"}, "Arrow keys move and Space ticks. Striped ports are foreign, and read-only.")),
            el("div", {class: "bar filters"}, field("Plane", plane), field("Filter", hostFilter(state)), el("span", {class: "grow"}),
                el("span", {class: "quiet", role: "status"}, `${count(ticked.length, "port")} ticked`), field("Tenant", owners),
                button("Assign…", () => tenant && preview(ticked, tenant, "assign"), {primary: true, disabled}),
                button("Release…", () => tenant && preview(ticked, tenant, "release"), {disabled})),
            card("", rows.length ? drawGrid(rows) : empty("No host matches.")),
        ];
    },
};
