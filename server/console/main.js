// The frame of the console: signing in, the menu, and keeping the page current.
import {logPage, operationsPage} from "./activity.js";
import {call, session, setSession} from "./api.js";
import {actionForm} from "./dialog.js";
import {button, el, empty, failure, field, heading} from "./dom.js";
import {fabricPage, fabricsPage} from "./fabrics.js";
import {findingsPage} from "./findings.js";
import {hostsPage} from "./hosts.js";
import {overviewPage} from "./overview.js";
import {portsPage} from "./ports.js";
import {tenantPage, tenantsPage} from "./tenants.js";

const REFRESH_MS = 5000;

/** @type {Record<string, import("./types.js").Page<any>>} */
const MENU = {overview: overviewPage, hosts: hostsPage, ports: portsPage, tenants: tenantsPage, fabrics: fabricsPage,
    findings: findingsPage, operations: operationsPage, log: logPage};
/** @type {Record<string, [import("./types.js").Page<any>, import("./types.js").Page<any>]>} Each with its list. */
const DETAILS = {tenant: [tenantPage, tenantsPage], fabric: [fabricPage, fabricsPage]};
const header = /** @type {HTMLElement} */ (document.getElementById("header"));
const main = /** @type {HTMLElement} */ (document.getElementById("main"));

/** @type {{page: import("./types.js").Page<any>, argument: string, data?: unknown, error?: unknown}} */
let view = {page: overviewPage, argument: ""};
let loads = 0;
let timer = 0;

/** Keeps the focus, the caret and the scroll positions. */
function draw() {
    const focused = document.activeElement;
    const caret = focused instanceof HTMLInputElement ? focused.selectionStart : null;
    const scrolls = [...main.querySelectorAll(".scroll")].map((node) => ({left: node.scrollLeft, top: node.scrollTop}));
    const body = view.data === undefined ? [heading(view.page.title)] : view.page.draw(view.data);

    if (view.error) {
        body.splice(1, 0, failure(view.data === undefined ? view.error : `What follows is out of date: ${view.error}`));
    } else if (view.data === undefined) {
        body.push(empty("Loading…"));
    }
    main.replaceChildren(...body);
    main.querySelectorAll(".scroll").forEach((node, index) => node.scrollTo(scrolls[index]));

    const again = focused?.id ? document.getElementById(focused.id) : null;

    again?.focus({preventScroll: true});
    if (again instanceof HTMLInputElement && caret !== null) {
        again.setSelectionRange(caret, caret);
    }
}

async function load() {
    const number = ++loads;
    const before = JSON.stringify([view.data, view.error]);

    clearTimeout(timer);
    if (!session()) {
        return;
    }

    const result = await view.page.load(view.argument).then((data) => ({data, error: undefined}),
        (error) => ({error: error.message}));

    if (number !== loads) {
        return;
    }
    // A page drawn anew under a dialog would have nothing to give the focus back to.
    if (!document.querySelector("dialog")) {
        Object.assign(view, result);
        if (JSON.stringify([view.data, view.error]) !== before) {
            draw();
        }
    }
    if (!view.page.asksDevices) {
        timer = setTimeout(load, REFRESH_MS);
    }
}

function drawSignIn() {
    const name = el("input", {name: "username", autocomplete: "username", required: true});
    const form = actionForm([el("h1", {}, "Sign in"), field("OpenNebula user", name),
        field("Password or token", el("input", {name: "password", type: "password", autocomplete: "current-password",
            required: true}))], "Sign in", async (values) => setSession(await call("POST", "session", values)));

    form.classList.add("sign-in");
    document.querySelector("dialog")?.close();
    main.replaceChildren(form);
    name.focus();
}

function switchTheme() {
    const style = document.documentElement.style;
    const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;

    style.colorScheme = dark ? "light" : "dark";
    localStorage.setItem("onefabric-theme", style.colorScheme);
}

function navigate() {
    const user = session();
    const menu = user?.operator ? MENU : {tenants: tenantsPage};
    const [name = "", argument = ""] = location.hash.slice(1).split("/");
    const entries = Object.entries(menu);
    const listed = (entries.find(([key]) => key === name) ?? entries[0])[1];
    const [page, current] = Object.hasOwn(DETAILS, name) ? DETAILS[name] : [listed, listed];

    view = {page, argument};
    document.getElementById("notice")?.replaceChildren();
    document.title = `${user ? page.title : "Sign in"} · onefabric`;
    header.replaceChildren(
        el("strong", {}, el("img", {src: "console/icon.svg", alt: "", width: 20, height: 20}), "onefabric"),
        el("nav", {}, user && entries.map(([key, item]) => el("a", {href: `#${key}`,
            "aria-current": item === current && "page"}, item.title))),
        el("div", {class: "bar"}, user && el("span", {class: "quiet"}, user.user), button("Theme", switchTheme),
            user && button("Sign out", () => call("DELETE", "session").catch(() => null).then(() => setSession(null)))));
    if (user) {
        main.replaceChildren();
        draw();
        main.focus({preventScroll: true});
    } else {
        drawSignIn();
    }
    load();
}

document.documentElement.style.colorScheme = localStorage.getItem("onefabric-theme") ?? "";
addEventListener("hashchange", navigate);
addEventListener("session", navigate);
addEventListener("refresh", load);
addEventListener("redraw", draw);
navigate();
