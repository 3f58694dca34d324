from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from registry import presence, workloads


@require_safe
def worker_list(request: HttpRequest) -> HttpResponse:
    loads = workloads.of_workers()
    up = [load.worker for load in loads if load.up]
    context = {"loads": loads, "queues": workloads.of_queues(up), "stuck": workloads.stuck(up).items()}
    return render(request, "registry/workers.html", context | {"scheduled": presence.scheduler_is_up()})
