"""No part of a fabric's secrets is shown or stored, whatever UFM echoes and whatever the operator mistypes."""
import base64
import html
import json
from urllib.parse import unquote

from client import V1
from hall import G0
from lab import faults
from lab.layout import UFM_DIRECTORY, UFM_PASSWORD
from lab.standins.ufm.api import SA_KEY
from lab.standins.ufm.server import ENCODINGS

PIECE = 12
BASIC = base64.b64encode(f"admin:{UFM_PASSWORD}".encode()).decode()


def shown(text, *secrets):
    """The pieces of the secrets that the text gives away."""
    plain = unquote(html.unescape(text.replace("\\u002d", "-").replace("\\", "")))
    return [secret[start:start + PIECE] for secret in secrets for start in range(len(secret) - PIECE + 1)
            if secret[start:start + PIECE] in plain]


def said(lab, *words):
    result = lab.onefabric(*words, check=False)
    return result.stdout + result.stderr


def test_an_error_page_that_echoes_the_credentials_gives_none_away(lab, hall, serve):
    hall.use("ufm", "auth = token\n")
    hall.wire(G0)
    hall.create("erin")
    [token] = [token["access_token"] for token in hall.fabric.ufm("GET", "/app/tokens")]
    everything = ""
    for auth in ("token", "password"):
        hall.use("ufm", f"auth = {auth}\n")
        for encoding in ENCODINGS:
            faults.turn_on("ufm", "echo", f"400 {encoding}")
            text = said(lab, "tenant", "create", "frank")
            assert "answered 400" in text
            everything += text
    faults.turn_on("ufm", "echo", "403 plain")
    everything += hall.refused("erin", G0) + said(lab, "verify", "--json") + said(lab, "log")
    api = serve()
    wish = {"name": "annex", "url": "https://sm01", "password": UFM_PASSWORD,
            "ca": (UFM_DIRECTORY / "ufm.crt").read_text()}
    replies = [api.ask("POST", V1 + "/fabrics", wish).text, api.ask("GET", "/fabrics/hall/inventoryPorts").text,
               json.dumps(api.wait_for_verify() and api.get("/verify"))]
    assert all("answered 403" in reply for reply in replies)
    stored = lab.frontend.run("grep", "-rIh", "--exclude=fabric-hall.token", "", hall.state_directory,
                              lab.cloud.frontend.logs).stdout
    assert "answered 403" in stored
    everything += "".join(replies) + api.log + stored + lab.one.call("vm.info", lab.vms[0])
    assert not shown(everything, UFM_PASSWORD, BASIC, token)


def test_a_secret_in_the_wrong_place_of_a_fabrics_file_is_not_quoted(lab, hall):
    for line in (f"password_file = {UFM_PASSWORD}", f"password {UFM_PASSWORD}", f"user = admin:{UFM_PASSWORD}",
                 f"url = admin:{UFM_PASSWORD}@sm01", f"sa_key_file = {SA_KEY}", "dG9rZW4tb2YtdGhlLWxhYg=="):
        hall.fabric.describe(line + "\n")
        text = said(lab, "tenant", "create", "erin")
        assert "hall.conf" in text and not shown(text, UFM_PASSWORD, SA_KEY, "dG9rZW4tb2YtdGhlLWxhYg")
