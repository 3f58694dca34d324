from registry.models import lookups  # Importing it registers them.
from registry.models.audit import AuditEntry
from registry.models.cases import Case
from registry.models.changes import Batch, Change, Repin, Waiver
from registry.models.checks import Check
from registry.models.datasets import Dataset, DatasetResult, Shard, ShardRun
from registry.models.diffs import Diff
from registry.models.files import OriginalFile, Snapshot
from registry.models.gateways import Gateway, Traffic
from registry.models.labels import Label, LabelMove
from registry.models.model_runs import ModelResult, PromptResult
from registry.models.notifications import Notification
from registry.models.reviews import Comment, Review, Thread
from registry.models.runs import Run
from registry.models.servers import Server, Verification
from registry.models.sites import Site
from registry.models.submissions import Submission
from registry.models.templates import PRODUCTION, Template
from registry.models.upstream import UpstreamRevision
from registry.models.users import ApiToken, Invitation, Role, SetupLink, User
from registry.models.versions import Bundle, Version
from registry.models.webhooks import Delivery, Webhook
from registry.models.weights import Weights
from registry.models.workers import Worker
