from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.db.models import OuterRef, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from registry.activity.operations import webhook_settings
from registry.activity.operations.webhook_settings import Target
from registry.base.errors import OperationError
from registry.base.pages.context import page_of, showing_refusal, user_of
from registry.models import Delivery, Template, Webhook

_REVEAL = "rolecall_reveal"
_TO_REVEAL = timedelta(minutes=10)


@require_http_methods(["GET", "HEAD", "POST"])
def webhook_list(request: HttpRequest) -> HttpResponse:
    last = Delivery.objects.filter(webhook=OuterRef("pk")).order_by("-pk")[:1]
    rows = webhook_settings.visible_to(user_of(request)).annotate(
        last_state=Subquery(last.values("state")),
        last_tries=Subquery(last.values("tries")),
        last_at=Subquery(last.values("created_at")),
    )
    context = {"webhooks": rows, **_form(request, Webhook(events=Webhook.Event.values))}
    if request.method == "POST":
        try:
            return _reveal(request, webhook_settings.create(_target(request), user_of(request)))
        except OperationError as error:
            context["error"] = str(error)
    return render(request, "activity/webhooks.html", context)


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def webhook_page(request: HttpRequest, webhook_id: int) -> HttpResponse:
    webhook = _webhook(request, webhook_id)
    context = {**_log(request, webhook), **_form(request, webhook)}
    if request.method == "POST":
        try:
            webhook_settings.update(webhook, _target(request), user_of(request))
            messages.success(request, "The webhook is saved.")
            return redirect(webhook)
        except OperationError as error:
            context["error"] = str(error)
    elif request.get_signed_cookie(_REVEAL, None, webhook.secret, _TO_REVEAL) == str(request.user.pk):
        response = render(request, "activity/webhook.html", context | {"secret": webhook.secret})
        response.delete_cookie(_REVEAL, webhook.get_absolute_url(), samesite="Lax")
        return response
    return render(request, "activity/webhook.html", context)


@require_safe
def delivery_log(request: HttpRequest, webhook_id: int) -> HttpResponse:
    return render(request, "activity/parts/deliveries.html", _log(request, _webhook(request, webhook_id)))


@require_POST
def rotate(request: HttpRequest, webhook_id: int) -> HttpResponse:
    webhook = _webhook(request, webhook_id)
    with showing_refusal(request):
        webhook_settings.rotate_secret(webhook, user_of(request))
        return _reveal(request, webhook)
    return redirect("registry:webhooks")


@require_POST
def pause(request: HttpRequest, webhook_id: int) -> HttpResponse:
    webhook, paused = _webhook(request, webhook_id), request.POST.get("paused") != "no"
    with showing_refusal(request):
        webhook_settings.set_paused(webhook, paused, user_of(request))
    return redirect(webhook)


@require_POST
def ping(request: HttpRequest, webhook_id: int) -> HttpResponse:
    webhook = _webhook(request, webhook_id)
    with showing_refusal(request):
        webhook_settings.ping(webhook, user_of(request))
    return redirect(webhook)


@require_POST
def redeliver(request: HttpRequest, webhook_id: int, delivery_id: int) -> HttpResponse:
    webhook = _webhook(request, webhook_id)
    delivery = get_object_or_404(webhook.deliveries, pk=delivery_id)
    with showing_refusal(request):
        webhook_settings.redeliver(delivery, user_of(request))
        messages.success(request, f"{delivery.message_id} will be sent again.")
    return redirect(webhook)


@require_POST
def delete(request: HttpRequest, webhook_id: int) -> HttpResponse:
    webhook = _webhook(request, webhook_id)
    with showing_refusal(request):
        webhook_settings.delete(webhook, user_of(request))
        messages.success(request, f"The webhook to {webhook} is deleted.")
    return redirect("registry:webhooks")


def _webhook(request: HttpRequest, webhook_id: int) -> Webhook:
    return get_object_or_404(webhook_settings.visible_to(user_of(request)), pk=webhook_id)


def _reveal(request: HttpRequest, webhook: Webhook) -> HttpResponse:
    """The next page shows the secret, so that a reload neither shows it again nor makes another.

    A cookie says so, and not the session: a second click drops the page, and gets the cookie again.
    """
    response = redirect(webhook)
    response.set_signed_cookie(
        _REVEAL,
        str(request.user.pk),
        webhook.secret,
        max_age=_TO_REVEAL,
        path=webhook.get_absolute_url(),
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )
    return response


def _log(request: HttpRequest, webhook: Webhook) -> dict[str, Any]:
    page = page_of(request, webhook.deliveries.prefetch_related("attempts").order_by("-pk"), 25)
    busy = not webhook.paused and any(delivery.due_at for delivery in page)
    return {"webhook": webhook, "page": page, "busy": busy}


def _form(request: HttpRequest, webhook: Webhook) -> dict[str, Any]:
    """What was typed, or else what is stored."""
    return {"form": _typed(request) if request.method == "POST" else webhook, "events": Webhook.Event.choices}


def _typed(request: HttpRequest) -> dict[str, Any]:
    texts = {name: request.POST.get(name, "") for name in ("url", "template")}
    return texts | {
        "events": request.POST.getlist("events"),
        "allow_private": "allow_private" in request.POST,
    }


def _target(request: HttpRequest) -> Target:
    typed = _typed(request)
    name = typed.pop("template").strip().lower()
    template = Template.objects.filter(name=name).first()
    if name and template is None:
        raise OperationError(f"There is no template named {name!r:.110}. Leave it empty for all templates.")
    return Target(template=template, **typed)
