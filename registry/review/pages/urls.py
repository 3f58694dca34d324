from django.urls import include, path

from registry.base.converters import NAME
from registry.review.pages import actions, batches, change, listing, policy, proposals, threads

_OF_A_CHANGE = [
    path("", change.change_page, name="change"),
    path("tokens/", change.change_tokens, name="change-tokens"),
    path("status/", change.change_status, name="change-status"),
    path("runs/", change.change_runs, name="change-runs"),
    path("edit/", actions.reword, name="reword-change"),
    path("close/", actions.close, name="close-change"),
    path("reopen/", actions.reopen, name="reopen-change"),
    path("update/", actions.update, name="update-change"),
    path("release/", actions.release, name="release"),
    path("waive/", actions.waive, name="waive"),
    path("waivers/withdraw/", actions.withdraw_waiver, name="withdraw-waiver"),
    path("repin/", actions.repin, name="repin"),
    path("repins/withdraw/", actions.withdraw_repin, name="withdraw-repin"),
    path("review/", actions.review, name="review"),
    path("reviews/dismiss/", actions.dismiss, name="dismiss-review"),
    path("reviewers/", actions.request_reviews, name="request-reviews"),
    path("reviewers/withdraw/", actions.withdraw_request, name="withdraw-request"),
    path("siblings/", batches.propose_to_siblings, name="propose-to-siblings"),
    path("threads/", threads.start, name="start-thread"),
    path("threads/<int:thread_id>/reply/", threads.reply, name="reply"),
    path("threads/<int:thread_id>/resolve/", threads.resolve, name="resolve-thread"),
    path("comments/<int:comment_id>/edit/", threads.edit, name="edit-comment"),
]

urlpatterns = [
    path("changes/", listing.list_changes, name="changes"),
    path("changes/<int:change_id>/", include(_OF_A_CHANGE)),
    path("batches/<int:batch_id>/", batches.batch_page, name="batch"),
    path("batches/<int:batch_id>/approve/", batches.approve, name="approve-batch"),
    path("batches/<int:batch_id>/carry/", batches.update, name="carry-batch"),
    path("batches/<int:batch_id>/changes/<int:change_id>/", batches.batch_change, name="batch-change"),
    path("batches/<int:batch_id>/release/", batches.release, name="release-batch"),
    path(f"templates/{NAME}/labels/<slug:label>/promote/", proposals.promote, name="promote"),
    path(f"templates/{NAME}/policy/", policy.edit, name="policy"),
    path(f"templates/{NAME}/versions/<int:number>/propose/", proposals.propose, name="propose"),
]
