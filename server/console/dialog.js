// Asking before a change, and telling how it went.
import {refresh} from "./api.js";
import {el, failure} from "./dom.js";

const NOTICE_MS = 8000;

/** @param {string} text */
export function notify(text) {
    const line = el("p", {}, text);

    document.getElementById("notice")?.replaceChildren(line);
    setTimeout(() => line.remove(), NOTICE_MS);
}

/**
 * A form that shows the failure of its action, and can be sent again.
 * @param {import("./dom.js").Child[]} content
 * @param {string} verb
 * @param {(values: Record<string, string>) => Promise<unknown>} act It gets the fields that are filled in.
 * @param {HTMLElement[]} otherButtons
 */
export function actionForm(content, verb, act, otherButtons = []) {
    const outcome = el("div", {hidden: true});
    const submit = el("button", {class: "primary"}, verb);
    const form = el("form", {class: "card"}, content, outcome, el("div", {class: "bar"}, submit, otherButtons));

    form.addEventListener("submit", async (event) => {
        event.preventDefault();
        submit.disabled = true;
        outcome.hidden = false;
        outcome.replaceChildren(el("p", {class: "quiet", role: "status"}, "Working…"));
        try {
            await act(Object.fromEntries([...new FormData(form)].filter(([, value]) => value)
                .map(([name, value]) => [name, String(value)])));
        } catch (error) {
            outcome.replaceChildren(failure(error));
        }
        submit.disabled = false;
        submit.focus();
    });
    return form;
}

/**
 * @param {string} title
 * @param {import("./dom.js").Child[]} content
 * @param {string} verb
 * @param {(values: Record<string, string>) => Promise<string>} act It gives what to tell afterwards.
 */
export function ask(title, content, verb, act) {
    const dialog = el("dialog", {"aria-label": title, onclose: () => {
        dialog.remove();
        refresh();
    }});

    dialog.append(actionForm([el("h2", {}, title), ...content], verb, async (values) => {
        notify(await act(values));
        dialog.close();
    }, [el("button", {type: "button", onclick: () => dialog.close()}, "Cancel")]));
    document.body.append(dialog);
    dialog.showModal();
}

/**
 * @param {import("./types.js").Operation} operation
 * @param {string} done
 */
export function outcomeOf(operation, done) {
    return operation.status === "SUCCESS" ? `${done} ${operation.error ?? ""}` : "It is still under way; see Operations.";
}
