// Chromium on the console.  The facts of the lab come on standard input.
import assert from "node:assert/strict";
import {execFileSync} from "node:child_process";
import {readFileSync} from "node:fs";
import {chromium} from "playwright-core";

export const facts = JSON.parse(readFileSync(0, "utf8"));

export async function withPage(story) {
    const executablePath = execFileSync("sh", ["-c", "command -v chromium"], {encoding: "utf8"}).trim();
    const browser = await chromium.launch({executablePath});
    const page = await browser.newPage({viewport: {width: 1280, height: 800}});
    const complaints = [];

    page.setDefaultTimeout(60_000);
    page.on("pageerror", (error) => complaints.push(error.message));
    page.on("console", (message) => /Content Security Policy/.test(message.text()) && complaints.push(message.text()));
    page.on("request", (request) => /^(blob:)?http:..localhost:/.test(request.url()) || complaints.push(request.url()));
    try {
        await page.goto(facts.url);
        await story(page);
        assert.deepEqual(complaints, []);
    } catch (error) {
        await shoot(page, "failure");
        throw error;
    } finally {
        await browser.close();
    }
}

export function shoot(page, name) {
    return page.screenshot({path: `${facts.screenshots}/${name}.png`});
}

export function see(page, text) {
    return page.getByText(text).first().waitFor();
}

export function press(page, name) {
    return page.getByRole("button", {name, exact: true}).click();
}

export async function open(page, name) {
    await page.getByRole("navigation").getByRole("link", {name}).click();
    await page.getByRole("heading", {name, level: 1}).waitFor();
}

export async function signIn(page, user, password = facts.password) {
    await page.getByLabel("OpenNebula user").fill(user);
    await page.getByLabel("Password or token").fill(password);
    await page.keyboard.press("Enter");
}
