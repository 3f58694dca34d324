"""The S3 server is killed under a site, and comes back. A server pulls its bundle throughout."""

from tests.site.processes import eventually
from workers.leases import NO_STORAGE


def test_a_run_waits_for_the_storage_and_uses_no_attempt(site, s3):
    with site.pulling():
        s3.kill()
        try:
            run = site.post(f"/datasets/{site.dataset}/runs", template="shop", version=1)["id"]
            eventually(lambda: NO_STORAGE in site.page(f"/runs/{run}/"))
            assert eventually(lambda: site.http.get("/readyz").json()["storage"] == "down")
        finally:
            s3.start()
        site.settle()
    assert site.run(run)["state"] == "succeeded"
    assert site.rows("SELECT DISTINCT attempts FROM registry_shardrun WHERE run_id = ?", run) == [
        {"attempts": 1}
    ]
