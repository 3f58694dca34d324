"""The table's rows for pages, accounts and the playground."""

from tests.registry.web.routes.rows import ADMIN, ANYONE, AUTHOR, GET, POST, REVIEWER, VIEWER, File

DEMO = "/templates/demo"
READY, FAULTY = "/changes/{ready}", "/changes/{faulty}"
PLAY = "/playground/demo/versions/2"

SEEN = {"seen": ["{ready}:{round}", "{sibling}:1"]}
NEW_PASSWORD = "a new and long passphrase"
HOOK = {"url": "https://hooks.example/new", "events": "change.released"}
SERVER = {"name": "new", "url": "https://llm.example", "template": "demo", "label": "staging"}
STATE = {"input": {"chat": {"messages": [{"role": "user", "content": "Hi"}]}}}
EDITED = STATE | {"edits": {"stop_strings": ["END"]}}

TEMPLATES = [
    GET("/"),
    GET("/healthz", ANYONE),
    GET("/readyz", ANYONE),
    GET("/templates/"),
    GET(f"{DEMO}/"),
    GET(f"{DEMO}/compare/"),
    GET(DEMO + "/compare/checks/?from=2&to={head}"),
    GET(DEMO + "/compare/tokens/?from=2&to={head}"),
    GET(f"{DEMO}/policy/", ADMIN),
    POST(f"{DEMO}/policy/", ADMIN, {"protected": "staging", "approvals": 0}),
    POST(f"{DEMO}/upstream/check/", AUTHOR),
    POST(f"{DEMO}/upstream/follow/", AUTHOR, {"follows": "on"}),
    GET(f"{DEMO}/versions/1/"),
    GET(f"{DEMO}/versions/1/checks/"),
    GET(f"{DEMO}/versions/1/fork/", AUTHOR),
    POST(f"{DEMO}/versions/1/fork/", AUTHOR, {"name": "forked"}),
    GET(f"{DEMO}/versions/1/vocabulary/", AUTHOR),
    POST(f"{DEMO}/versions/1/vocabulary/", AUTHOR, {"add_control": "<|new|>"}),
    GET(f"{DEMO}/versions/1/vocabulary/take/", AUTHOR),
    POST(f"{DEMO}/versions/1/vocabulary/take/", AUTHOR, {"donor": "other"}),
    GET(f"{DEMO}/versions/1/vocabulary/files/", AUTHOR),
    POST(f"{DEMO}/versions/1/vocabulary/files/", AUTHOR, {"files": File("notes.txt", "x")}, status=400),
    GET(f"{DEMO}/versions/1/vocabulary/notes/"),
    GET(f"{DEMO}/versions/1/propose/", AUTHOR),
    POST(f"{DEMO}/versions/1/propose/", AUTHOR, {"title": "Back", "label": "production"}),
    POST(DEMO + "/versions/2/cases/{case}/pin/", AUTHOR),
    POST(DEMO + "/versions/2/cases/{case}/unpin/", AUTHOR),
    POST(DEMO + "/versions/2/cases/{case}/delete/", AUTHOR),
    GET("/import/", AUTHOR),
    POST("/import/", AUTHOR, {"model": "owner/model"}),
    POST("/import/", AUTHOR, {"model": "owner/model", "name": "demo"}, status=400),
    GET("/import/template/", AUTHOR),
    POST("/import/template/", AUTHOR, {"base": "demo", "name": "new", "template_file": File("a.jinja", "x")}),
    GET("/import/files/", AUTHOR),
    POST("/import/files/", AUTHOR, {"name": "uploaded", "files": File("tokenizer.json", "{}")}),
    GET("/rules/"),
    GET("/rules/stop-id-is-text/"),
    GET("/runs/"),
    GET("/runs/workers/"),
    GET("/runs/{run}/"),
    GET("/runs/{run}/progress/"),
    POST("/runs/{run}/retry/", AUTHOR),
]

LABELS = [
    GET(f"{DEMO}/labels/production/"),
    POST(f"{DEMO}/versions/1/label/", AUTHOR, {"label": "staging"}),
    POST(f"{DEMO}/versions/1/label/", AUTHOR, {"label": " Production"}, status=302),
    POST(f"{DEMO}/labels/staging/remove/", AUTHOR),
    POST(f"{DEMO}/labels/production/remove/", AUTHOR, status=302),
    GET(f"{DEMO}/labels/staging/promote/", AUTHOR),
    POST(f"{DEMO}/labels/production/promote/", AUTHOR, {"label": "staging"}),
    POST(f"{DEMO}/labels/staging/promote/", AUTHOR, {"label": "production"}, status=302),
    POST(f"{DEMO}/labels/production/roll-back/", AUTHOR, {"to": 1, "reason": "It broke"}, moves=True),
    POST(f"{DEMO}/labels/production/roll-back/", AUTHOR, {"to": 3, "reason": "Never there"}, status=400),
]

CHANGES = [
    GET("/changes/"),
    GET(f"{READY}/"),
    GET(f"{READY}/tokens/"),
    GET(f"{READY}/status/"),
    POST("/changes/{mine}/edit/", AUTHOR, {"title": "Better"}),
    POST(f"{READY}/edit/", REVIEWER, {"title": "Better"}),
    POST("/changes/{mine}/close/", AUTHOR),
    POST(f"{READY}/close/", REVIEWER),
    POST("/changes/{closed}/reopen/", AUTHOR),
    POST("/changes/{behind}/update/", AUTHOR),
    POST(f"{READY}/release/", AUTHOR, {"round": "{round}"}, moves=True),
    POST(f"{FAULTY}/release/", AUTHOR, {"round": "{faulty_round}"}, status=400),
    POST(
        f"{FAULTY}/waive/",
        AUTHOR,
        {"round": "{faulty_round}", "rule": "{rule}", "subject": "{quoted_subject}", "reason": "Meant"},
    ),
    POST(f"{FAULTY}/waivers/withdraw/", AUTHOR, {"waiver": "{waiver}"}),
    POST(f"{FAULTY}/repin/", AUTHOR, {"round": "{faulty_round}", "case": "c"}),
    POST(f"{FAULTY}/repins/withdraw/", AUTHOR, {"case": "a"}),
    POST(f"{FAULTY}/review/", REVIEWER, {"round": "{faulty_round}", "verdict": "approve"}),
    POST(f"{READY}/review/", REVIEWER, {"round": "{round}", "verdict": "request-changes", "body": "No"}),
    POST(f"{READY}/reviews/dismiss/", REVIEWER, {"reviewer": "{me}", "reason": "Too soon"}),
    POST(f"{READY}/reviews/dismiss/", ADMIN, {"reviewer": "approver", "reason": "Away"}),
    POST(f"{FAULTY}/reviewers/", AUTHOR, {"reviewer": "asked"}),
    POST(f"{READY}/reviewers/withdraw/", AUTHOR, {"reviewer": "asked"}),
    POST(f"{READY}/threads/", VIEWER, {"body": "Why?"}),
    POST(READY + "/threads/{thread}/reply/", VIEWER, {"body": "Because."}),
    POST(READY + "/threads/{thread}/resolve/", AUTHOR),
    POST(READY + "/comments/{own_comment}/edit/", VIEWER, {"body": "Reworded"}),
    POST(READY + "/comments/{comment}/edit/", VIEWER, {"body": "Not mine"}, status=403),
    GET(f"{READY}/siblings/", AUTHOR),
    POST(f"{READY}/siblings/", AUTHOR, {"round": "{round}", "siblings": "demo-small"}),
    GET("/batches/{batch}/"),
    GET("/batches/{batch}/changes/{ready}/"),
    POST("/batches/{batch}/approve/", REVIEWER, SEEN),
    POST("/batches/{batch}/carry/", AUTHOR, {"round": "{round}"}),
    POST("/batches/{batch}/release/", AUTHOR, SEEN, moves=True),
]

ACCOUNTS = [
    GET("/accounts/login/", ANYONE),
    POST("/accounts/login/", ANYONE, {"login": "writer", "password": "wrong"}, inert=True),
    GET("/accounts/logout/"),
    POST("/accounts/logout/", inert=True),
    GET("/accounts/inactive/", ANYONE),
    GET("/accounts/password/change/"),
    POST(
        "/accounts/password/change/",
        VIEWER,
        {"oldpassword": "{password}", "password1": NEW_PASSWORD, "password2": NEW_PASSWORD},
    ),
    # This site has no OpenID Connect provider and no email, and its first account exists.
    POST("/accounts/oidc/login/", ANYONE, status=404),
    GET("/accounts/oidc/callback/", ANYONE, status=404),
    POST("/accounts/oidc/connect/", status=404),
    POST("/accounts/oidc/disconnect/", status=302),
    GET("/reset/", ANYONE),
    POST("/reset/", ANYONE, {"email": "a@example.org"}, status=200),
    GET("/setup/key/", ANYONE, status=410),
    POST("/setup/key/", ANYONE, {"username": "x", "password1": NEW_PASSWORD}, status=410),
    GET("/reset/{reset_key}/", ANYONE),
    POST("/reset/{reset_key}/", ANYONE, {"new_password1": NEW_PASSWORD, "new_password2": NEW_PASSWORD}),
    GET("/join/{invitation_key}/", ANYONE),
    POST(
        "/join/{invitation_key}/",
        ANYONE,
        {"username": "joined", "password1": NEW_PASSWORD, "password2": NEW_PASSWORD},
    ),
    GET("/account/"),
    POST("/account/", VIEWER, {"email": "me@example.org"}),
    GET("/tokens/"),
    GET("/tokens/?of=everybody", ADMIN),
    POST("/tokens/", VIEWER, {"name": "server", "scope": "read"}),
    POST("/tokens/", AUTHOR, {"name": "pipeline", "scope": "write"}),
    POST("/tokens/{own_token}/revoke/"),
    POST("/tokens/{token}/revoke/", ADMIN, hidden=True),
    GET("/notifications/"),
    GET("/notifications/{own_notification}/"),
    GET("/notifications/{notification}/", status=404),
    POST("/notifications/read/"),
]

ADMINISTRATION = [
    GET("/people/", ADMIN),
    POST("/people/", ADMIN, {"role": "viewer"}),
    GET("/people/{person}/", ADMIN),
    POST("/people/{person}/role/", ADMIN, {"role": "admin"}),
    POST("/people/{person}/deactivate/", ADMIN),
    POST("/people/{gone}/reactivate/", ADMIN),
    POST("/people/{person}/reset-link/", ADMIN),
    POST("/invitations/{invitation}/revoke/", ADMIN),
    GET("/audit/"),
    GET("/audit/export.csv"),
    GET("/audit/export.jsonl"),
    GET("/webhooks/", ADMIN),
    POST("/webhooks/", ADMIN, HOOK),
    GET("/webhooks/{webhook}/", ADMIN),
    POST("/webhooks/{webhook}/", ADMIN, HOOK),
    POST("/webhooks/{webhook}/delete/", ADMIN),
    POST("/webhooks/{webhook}/pause/", ADMIN),
    POST("/webhooks/{webhook}/ping/", ADMIN),
    POST("/webhooks/{webhook}/rotate/", ADMIN),
    GET("/webhooks/{webhook}/deliveries/", ADMIN),
    POST("/webhooks/{webhook}/deliveries/{delivery}/redeliver/", ADMIN),
]

SERVERS = [
    GET(f"{DEMO}/versions/2/export/"),
    GET(f"{DEMO}/versions/2/export/contents/?format=vllm"),
    GET("/servers/"),
    GET("/servers/new/", ADMIN),
    POST("/servers/new/", ADMIN, SERVER),
    GET("/servers/{server}/"),
    GET("/servers/{server}/runs/{verified}/"),
    GET("/servers/{server}/edit/", ADMIN),
    POST("/servers/{server}/edit/", ADMIN, SERVER),
    POST("/servers/{server}/remove/", ADMIN),
    POST("/servers/{server}/verify/", AUTHOR),
]

MODEL_RUNS = [
    GET(f"{DEMO}/weights/", AUTHOR),
    POST(f"{DEMO}/weights/", AUTHOR, {"kind": "alias", "alias": "tuned"}),
    GET("/model-runs/new/", AUTHOR),
    GET("/model-runs/new/?change={ready}", AUTHOR),
    POST("/model-runs/new/?template=demo", AUTHOR, {"version": 2, "prompts": "cases"}),
    GET("/model-runs/{model_run}/"),
    POST(f"{PLAY}/generate/", AUTHOR, EDITED),
    POST(f"{PLAY}/generate/reply/", AUTHOR, {"generation": {"run": "{own_generation}"}}, inert=True),
    POST(f"{PLAY}/generate/cancel/", AUTHOR, {"generation": {"run": "{own_generation}"}}),
]

DATASETS = [
    GET("/datasets/"),
    GET("/datasets/new/", AUTHOR),
    POST("/datasets/new/", AUTHOR, {"file": File("a.csv", "prompt,completion\na,b\n")}),
    GET("/datasets/{dataset}/"),
    POST("/datasets/{dataset}/shape/", AUTHOR, {"shape": "prompt_completion"}),
    POST("/datasets/{dataset}/delete/", AUTHOR),
    GET("/runs/datasets/new/", AUTHOR),
    POST("/runs/datasets/new/", AUTHOR, {"dataset": "{dataset}", "template": "demo"}),
    GET("/runs/datasets/{dataset_run}/"),
    GET("/runs/datasets/{dataset_run}/rows/too-long/"),
    POST("/runs/{waiting_run}/cancel/", AUTHOR),
    POST("/runs/{dataset_run}/delete/", AUTHOR),
    GET("/changes/{ready}/runs/"),
]

PLAYGROUND = [
    GET("/playground/"),
    GET("/playground/demo/"),
    GET("/playground/shared/{link}/"),
    GET(f"{PLAY}/vocabulary/"),
    *(
        POST(f"{PLAY}/{name}/", VIEWER, STATE, inert=True)
        for name in ("preview", "prompt", "layout", "controls", "format", "convert", "findings", "comparison")
    ),
    *(
        POST(f"{PLAY}/{name}/", VIEWER, STATE, inert=True)
        for name in ("details", "places", "values", "beside")
    ),
    POST(f"{PLAY}/read-reply/", VIEWER, STATE, inert=True),
    POST(f"{PLAY}/markers/", VIEWER, STATE, inert=True),
    POST(f"{PLAY}/markers/add/", AUTHOR, {"edits": {"layout": {"turns": {"user": {"prefix": "<|asks|>"}}}}}),
    POST(f"{PLAY}/save/", AUTHOR, EDITED),
    POST(f"{PLAY}/share/", AUTHOR, EDITED),
    POST(f"{PLAY}/propose/", AUTHOR, EDITED | {"proposal": {"title": "Stop", "label": "production"}}),
    POST("/playground/demo/versions/{head}/revise/?change={ready}", AUTHOR, EDITED),
    POST(f"{PLAY}/cases/", VIEWER, STATE, inert=True),
    POST(f"{PLAY}/cases/load/", VIEWER, {"case": {"id": "{case:d}"}}, inert=True),
    POST(f"{PLAY}/cases/save/", AUTHOR, STATE | {"case": {"name": "new"}}),
    POST(f"{PLAY}/cases/pin/", AUTHOR, {"case": {"id": "{case:d}", "pin": False}}),
    POST(f"{PLAY}/cases/delete/", AUTHOR, {"case": {"id": "{case:d}"}}),
]

ROWS = [
    *TEMPLATES,
    *LABELS,
    *CHANGES,
    *ACCOUNTS,
    *ADMINISTRATION,
    *SERVERS,
    *DATASETS,
    *MODEL_RUNS,
    *PLAYGROUND,
]
