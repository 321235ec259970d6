import re
import stat

import pytest

from fcdash.runtime.settings import Settings
from fcdash.web.app import create_app
from fcdash.web.auth import get_access_control, load_token

AUTHORIZATION = {"Authorization": "Bearer sesame"}


def create_server(**settings):
    return create_app(Settings(token="sesame", **settings)).server


@pytest.fixture(scope="module")
def server():
    return create_server(hosts="Lab.example, hub.example:8443")


@pytest.fixture
def client(server):
    return server.test_client()


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer "}, {"Authorization": "sésame"}])
def test_every_route_but_health_needs_the_token(server, client, headers):
    statuses = {
        (method, path): client.open(path, method=method, headers=headers).status_code
        for rule in server.url_map.iter_rules()
        for path in [re.sub("<[^>]+>", "1", rule.rule)]
        for method in rule.methods
    }
    assert {path for (_, path), status in statuses.items() if status != 403} == {"/health"}
    assert ("POST", "/panels/1/1") in statuses


def test_health_accepts_any_host(client):
    assert client.get("/health", headers={"Host": "probe.example"}).text == "ok"


def test_the_link_moves_its_token_into_a_cookie_and_keeps_the_view(client):
    response = client.get("/density?study=a&token=sesame&where=x%3D1&where=x%3D2")
    assert response.location == "/density?study=a&where=x%3D1&where=x%3D2"
    assert "HttpOnly" in response.headers["Set-Cookie"]
    assert "Secure" not in response.headers["Set-Cookie"]
    assert client.get("/jobs").headers["Cache-Control"] == "no-store"


def test_the_cookie_is_secure_behind_https(client):
    response = client.get("/?token=sesame", headers={"X-Forwarded-Proto": "https"})
    assert "Secure" in response.headers["Set-Cookie"]


@pytest.mark.parametrize("path", ["/%2Fother.example", "/%5Cother.example", "/%09/other.example"])
def test_the_link_never_leads_to_another_site(client, path):
    assert re.match(r"/[^/\\\s]", client.get(f"{path}?token=sesame").location)


def test_a_browser_without_the_token_is_asked_for_it(client):
    response = client.get("/?study=<b>&token=wrong", headers={"Accept": "text/html"})
    assert response.status_code == 403
    assert 'name="study" value="&lt;b&gt;"' in response.text
    assert "not this server's token" in response.text


def test_a_one_time_token_works_once(server):
    token = get_access_control(server).create_one_time_token()
    assert [server.test_client().get(f"/?token={token}").status_code for _ in range(2)] == [
        302,
        403,
    ]


@pytest.mark.parametrize(
    ("host", "status"),
    [
        *((host, 200) for host in ("localhost:8050", "[::1]:1", "192.0.2.1", "LAB.example:80")),
        ("hub.example", 200),
        *((host, 400) for host in ("other.example", "localhost.other.example", "[", "")),
    ],
)
def test_only_known_host_names_are_answered(server, host, status):
    with server.test_request_context(
        "/jobs", headers=AUTHORIZATION, environ_overrides={"HTTP_HOST": host}
    ):
        assert server.full_dispatch_request().status_code == status


@pytest.mark.parametrize(
    ("origin", "headers", "status"),
    [
        ("http://localhost", {}, 200),
        ("https://lab.example", {}, 200),
        ("https://hub.example:8443", {}, 200),
        ("https://proxy.example", {"X-Forwarded-Host": "proxy.example"}, 200),
        ("https://proxy.example", {"Sec-Fetch-Site": "same-origin"}, 200),
        ("https://other.example", {"Sec-Fetch-Site": "cross-site"}, 403),
        ("http://localhost:9999", {"Sec-Fetch-Site": "same-site"}, 403),
        ("https://lab.example:9999", {}, 403),
        ("null", {}, 403),
    ],
)
def test_only_same_origin_pages_may_post(client, origin, headers, status):
    response = client.post("/jobs/a/cancel", headers=AUTHORIZATION | headers | {"Origin": origin})
    assert response.status_code == status


def test_the_stored_token_is_private_persistent_and_never_empty(empty_workspace):
    token, path = load_token(Settings()), empty_workspace / "access" / "token"
    assert load_token(Settings()) == token
    assert [stat.S_IMODE(item.stat().st_mode) for item in (path, path.parent)] == [0o600, 0o700]
    path.write_text("\n")
    assert len(load_token(Settings())) == len(token) == 32


@pytest.mark.parametrize("prefix", ["user/a%20b", "/user/a%20b/", "https://hub.example/user/a%20b"])
def test_a_prefix_may_be_stripped_or_kept(prefix):
    client = create_server(prefix=prefix).test_client()
    for path_prefix in ("", "/user/a%20b"):
        assert client.get(f"{path_prefix}/density?token=sesame").location == "/user/a%20b/density"
        assert client.get(f"{path_prefix}/jobs", headers=AUTHORIZATION).json == []
    assert client.get("/user/a%20b?token=sesame").location == "/user/a%20b/"
