"""The table's rows for the API. A route's first row has the role that its reference names."""

from dataclasses import replace

from tests.registry import small_model
from tests.registry.web.routes.rows import (
    ADMIN,
    ANYONE,
    AUTHOR,
    DELETE,
    GET,
    PATCH,
    POST,
    PUT,
    REVIEWER,
    VIEWER,
    File,
)

DEMO = "/templates/demo"
READY, FAULTY, HOOK = "/changes/{ready}", "/changes/{faulty}", "/webhooks/{webhook}"

REPORT = {"key": "0" * 32, "name": "edge"}
REPORT["versions"] = [{"template": "demo", "label": "production", "version": 2, "state": "serving"}]
SERVER = {"name": "new", "url": "https://llm.example", "template": "demo", "label": "staging"}
TOKENIZER = small_model.files(("<|end|>",))["tokenizer.json"].decode()
EDIT = {"stop_strings": ["END"]}
CHAT = [{"role": "user", "content": "Hi"}]
SEEN = {"changes": [{"id": "{ready}", "round": "{round}"}, {"id": "{sibling}", "round": 1}]}
TARGET = {"url": "https://hooks.example/new", "events": ["change.released"], "template": "demo"}

TEMPLATES = [
    GET("/docs", ANYONE),
    GET("/openapi.json", ANYONE),
    GET("/schemas/bundle", ANYONE),
    GET("/nothing", ANYONE, status=404),
    GET("/tokenizers/{tokenizer}"),
    GET("/templates"),
    GET(DEMO),
    GET(f"{DEMO}/bundle"),
    GET(f"{DEMO}/siblings"),
    GET(DEMO + "/diff?before=2&after={head}"),
    GET(DEMO + "/findings?before=2&after={head}"),
    PUT(f"{DEMO}/policy", ADMIN, {"protected_labels": ["staging"], "approvals": 0}, person=True),
    POST(f"{DEMO}/upstream/check", AUTHOR),
    PUT(f"{DEMO}/upstream/schedule", AUTHOR, {"follows": True}),
    GET(f"{DEMO}/upstream/revisions"),
    GET(f"{DEMO}/versions"),
    POST(f"{DEMO}/versions", AUTHOR, {"parent": 2, "edit": EDIT, "message": "Stop"}),
    GET(f"{DEMO}/versions/2"),
    GET(f"{DEMO}/versions/2/findings"),
    POST(f"{DEMO}/versions/2/encode", VIEWER, {"conversation": CHAT, "edit": EDIT}, inert=True),
    POST(f"{DEMO}/versions/2/fork", AUTHOR, {"name": "forked"}),
    POST(f"{DEMO}/versions/1/fork", AUTHOR, {"name": "demo"}, status=409),
    GET(f"{DEMO}/versions/2/vocabulary"),
    POST(f"{DEMO}/versions/2/vocabulary", AUTHOR, {"add_control": ["<|new|>"], "pad": "<|new|>"}),
    POST(f"{DEMO}/versions/2/tokenizer", AUTHOR, {"template": "other"}),
    POST(f"{DEMO}/versions/2/tokenizer/files", AUTHOR, {"files": File("tokenizer.json", TOKENIZER)}),
    GET(f"{DEMO}/cases"),
    POST(f"{DEMO}/cases", AUTHOR, {"name": "new", "conversation": CHAT, "pin_to": 2}),
    GET(DEMO + "/cases/{case}"),
    DELETE(DEMO + "/cases/{case}", AUTHOR),
    PUT(DEMO + "/cases/{case}/pin", AUTHOR, {"version": 2}),
    DELETE(DEMO + "/cases/{case}/pin", AUTHOR),
    POST("/imports/hub", AUTHOR, {"model": "owner/model", "name": "imported", "loader": "file"}),
    POST("/imports/hub", AUTHOR, {"model": "owner/model", "name": "demo"}, status=409),
    POST(
        "/imports/template",
        AUTHOR,
        {"base": "demo", "name": "new", "template_file": {"name": "a.jinja", "text": "x"}},
    ),
    POST("/imports/files", AUTHOR, {"name": "uploaded", "files": File("tokenizer.json", "{}")}),
    GET("/rules"),
    GET("/rules/stop-id-is-text"),
    GET("/workers"),
    GET("/queues"),
    GET("/runs"),
    GET("/runs/{run}"),
    POST("/runs/{run}/retry", AUTHOR),
]

LABELS = [
    GET(f"{DEMO}/labels"),
    GET(f"{DEMO}/labels/production"),
    GET(f"{DEMO}/labels/production/history"),
    PUT(f"{DEMO}/labels/staging", AUTHOR, {"version": 1}),
    PUT(f"{DEMO}/labels/Production", AUTHOR, {"version": 1}, status=409),
    DELETE(f"{DEMO}/labels/staging", AUTHOR),
    DELETE(f"{DEMO}/labels/production", AUTHOR, status=409),
    POST(f"{DEMO}/labels/production/promote", AUTHOR, {"version": 2, "to": "staging"}),
    POST(f"{DEMO}/labels/staging/promote", AUTHOR, {"version": 3}, status=201),
    POST(f"{DEMO}/labels/production/rollback", AUTHOR, {"version": 1, "reason": "It broke"}, moves=True),
    POST(f"{DEMO}/labels/production/rollback", AUTHOR, {"version": 3, "reason": "Never there"}, status=400),
]

CHANGES = [
    GET("/changes"),
    POST(
        f"{DEMO}/changes", AUTHOR, {"title": "Back", "label": "production", "description": "", "version": 1}
    ),
    POST(f"{DEMO}/changes", AUTHOR, {"title": "Stop", "parent": 2, "edit": EDIT}),
    GET(READY),
    PATCH("/changes/{mine}", AUTHOR, {"title": "Better", "description": "Why"}),
    PATCH(READY, REVIEWER, {"title": "Better"}),
    GET(f"{READY}/versions"),
    POST(f"{READY}/versions", AUTHOR, {"parent": "{head}", "edit": EDIT, "message": "Stop"}),
    GET(f"{READY}/diff"),
    GET(f"{FAULTY}/findings"),
    POST("/changes/{mine}/close", AUTHOR),
    POST(f"{READY}/close", REVIEWER),
    POST("/changes/{closed}/reopen", AUTHOR),
    GET("/changes/{behind}/merge"),
    POST("/changes/{behind}/merge", AUTHOR),
    POST("/changes/{behind}/resolve", AUTHOR, {"head": 3, "onto": 2, "edit": EDIT}),
    POST(f"{READY}/release", AUTHOR, {"round": "{round}"}, moves=True),
    POST(f"{FAULTY}/release", AUTHOR, {"round": "{faulty_round}"}, status=409),
    GET(f"{FAULTY}/waivers"),
    POST(f"{FAULTY}/waivers", AUTHOR, {"rule": "{rule}", "subject": "{subject}", "reason": "Meant"}),
    DELETE(FAULTY + "/waivers/{waiver}", AUTHOR),
    GET(f"{FAULTY}/repins"),
    POST(f"{FAULTY}/repins", AUTHOR, {"case_id": "{other_case}", "round": "{faulty_round}"}),
    DELETE(FAULTY + "/repins/{case}", AUTHOR),
    GET(f"{READY}/reviewers"),
    POST(f"{FAULTY}/reviewers", AUTHOR, {"reviewers": ["asked"]}),
    DELETE(f"{READY}/reviewers/asked", AUTHOR),
    GET(f"{READY}/reviews"),
    POST(f"{FAULTY}/approve", REVIEWER, {"round": "{faulty_round}", "body": "Fine"}, person=True),
    POST(f"{READY}/request-changes", REVIEWER, {"round": "{round}", "body": "No"}),
    POST(f"{READY}/dismiss", REVIEWER, {"reviewer": "{me}", "reason": "Too soon"}, person=True),
    POST(f"{READY}/dismiss", ADMIN, {"reviewer": "approver", "reason": "Away"}, person=True),
    GET(f"{READY}/threads"),
    POST(
        f"{READY}/threads", VIEWER, {"body": "Why?", "line": {"version": 2, "source": "default", "line": 1}}
    ),
    PATCH("/threads/{thread}", AUTHOR, {"resolved": True}),
    POST("/threads/{thread}/comments", VIEWER, {"body": "Because."}),
    PATCH("/comments/{own_comment}", VIEWER, {"body": "Reworded"}),
    PATCH("/comments/{comment}", VIEWER, {"body": "Not mine"}, status=403),
    GET(f"{READY}/siblings"),
    POST(f"{READY}/siblings", AUTHOR, {"templates": ["demo-small"], "round": "{round}"}),
    GET("/batches/{batch}/changes"),
    POST("/batches/{batch}/approve", REVIEWER, SEEN, person=True),
    POST("/batches/{batch}/carry", AUTHOR, {"round": "{round}"}),
    POST("/batches/{batch}/release", AUTHOR, SEEN, moves=True),
]

ACCOUNTS = [
    GET("/me"),
    PUT("/me/email", VIEWER, {"email": "me@example.org", "wants_email": True}, person=True),
    GET("/tokens"),
    POST("/tokens", VIEWER, {"name": "server", "expires_at": "2999-01-01T00:00:00Z"}, person=True),
    POST("/tokens", AUTHOR, {"name": "pipeline", "scope": "write"}, person=True),
    DELETE("/tokens/{own_token}", person=True),
    DELETE("/tokens/{token}", ADMIN, person=True, hidden=True),
    GET("/notifications"),
    POST("/notifications/read", VIEWER, {}),
    POST("/notifications/{own_notification}/read"),
    POST("/notifications/{notification}/read", status=404, hidden=True),
]

ADMINISTRATION = [
    GET("/people", ADMIN),
    GET("/people/asked", ADMIN),
    PUT("/people/asked/role", ADMIN, {"role": "admin"}, person=True),
    POST("/people/asked/deactivate", ADMIN, person=True),
    POST("/people/deactivated/reactivate", ADMIN, person=True),
    POST("/people/asked/reset-link", ADMIN, person=True),
    GET("/invitations", ADMIN),
    POST("/invitations", ADMIN, {"role": "viewer", "email": "new@example.org"}, person=True),
    DELETE("/invitations/{invitation}", ADMIN, person=True),
    GET("/audit"),
    GET("/audit/export"),
    GET("/webhooks", ADMIN),
    POST("/webhooks", ADMIN, TARGET),
    POST("/webhooks", ADMIN, TARGET | {"allow_private": True}, person=True),
    GET(HOOK, ADMIN),
    PUT(HOOK, ADMIN, TARGET),
    DELETE(HOOK, ADMIN),
    PUT(f"{HOOK}/paused", ADMIN, {"paused": True}),
    POST(f"{HOOK}/ping", ADMIN),
    POST(f"{HOOK}/rotate", ADMIN),
    GET(f"{HOOK}/deliveries", ADMIN),
    POST(HOOK + "/deliveries/{delivery}/redeliver", ADMIN),
]

MODEL_RUNS = [
    GET(f"{DEMO}/weights"),
    PUT(f"{DEMO}/weights", AUTHOR, {"kind": "hub", "name": "owner/model", "revision": "main"}),
    POST(f"{DEMO}/versions/2/model-runs", AUTHOR, {"prompts": "cases", "against": 1, "max_tokens": 8}),
    GET("/model-runs/{model_run}"),
    GET("/model-runs/{model_run}/results"),
    POST(f"{DEMO}/versions/2/generations", AUTHOR, {"conversation": CHAT, "edit": EDIT}),
    GET("/generations/{own_generation}", AUTHOR),
]

SERVERS = [
    GET(f"{DEMO}/export?format=vllm"),
    GET(f"{DEMO}/export/description?format=vllm"),
    GET("/gateways"),
    POST("/gateways", AUTHOR, REPORT, gateway=True),
    GET("/servers"),
    POST("/servers", ADMIN, SERVER),
    POST("/servers", ADMIN, SERVER | {"allow_private": True}, person=True),
    GET("/servers/{server}"),
    PUT("/servers/{server}", ADMIN, SERVER | {"model": "demo", "api_key": "key"}),
    DELETE("/servers/{server}", ADMIN),
    POST("/servers/{server}/verify", AUTHOR),
    GET("/servers/{server}/verifications"),
    GET("/servers/{server}/verifications/{verified}"),
]

DATASETS = [
    GET("/datasets"),
    POST("/datasets", AUTHOR, {"file": File("a.csv", "prompt,completion\na,b\n")}),
    GET("/datasets/{dataset}"),
    PATCH("/datasets/{dataset}", AUTHOR, {"shape": "prompt_completion"}),
    DELETE("/datasets/{dataset}", AUTHOR),
    POST("/datasets/{dataset}/runs", AUTHOR, {"template": "demo", "version": 2, "variables": {"a": 1}}),
    GET("/dataset-runs/{dataset_run}"),
    GET("/dataset-runs/{dataset_run}/rows/too-long"),
    GET("/dataset-runs/{dataset_run}/output"),
    POST("/runs/{waiting_run}/cancel", AUTHOR),
    DELETE("/runs/{dataset_run}", AUTHOR),
]

ROWS = [
    replace(row, path=f"/api/v1{row.path}")
    for row in (*TEMPLATES, *LABELS, *CHANGES, *ACCOUNTS, *ADMINISTRATION, *SERVERS, *DATASETS, *MODEL_RUNS)
]
