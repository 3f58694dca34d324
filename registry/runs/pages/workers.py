from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from registry.runs.queries import worker_status


@require_safe
def worker_list(request: HttpRequest) -> HttpResponse:
    loads = worker_status.of_workers()
    up = [load.worker for load in loads if load.up]
    context = {
        "loads": loads,
        "queues": worker_status.of_queues(up),
        "stuck": worker_status.stuck(up).items(),
    }
    return render(request, "runs/workers.html", context | {"scheduled": worker_status.scheduler_is_up()})
