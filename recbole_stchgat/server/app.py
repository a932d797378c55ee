"""The HTTP routes."""

import re
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse
from fastapi.security import HTTPBearer
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic_core import to_json

from recbole_stchgat import __version__
from recbole_stchgat.data.logs.ids import as_id
from recbole_stchgat.data.tags import VISITOR
from recbole_stchgat.errors import UserError
from recbole_stchgat.server import intake, messages, metrics
from recbole_stchgat.server.batching import Batcher, Overloaded
from recbole_stchgat.server.guard import Guard
from recbole_stchgat.server.live_model import Question
from recbole_stchgat.server.messages import Accepted, Health, Items, problems
from recbole_stchgat.server.service import Service
from recbole_stchgat.serving.inputs import given_tag
from recbole_stchgat.serving.recommendations import Recommendations
from recbole_stchgat.storage.event_log import LogUnavailable

_TYPE_NAME = re.compile(r"constrained-\w+|float|int|bool|list\[.*")


def create_app(service: Service) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with service.running():
            yield

    token = service.options.token
    app = FastAPI(
        title="stchgat",
        version=__version__,
        summary="Next-click recommendations for sessions.",
        lifespan=lifespan,
        redoc_url=None,
        max_body_size=messages.MAX_BODY_BYTES,
        # `Guard` checks the token. This only gives the OpenAPI page its field for it.
        dependencies=[Depends(HTTPBearer(auto_error=False))] if token else [],
        responses=problems(400, 401, 403, 422, 503),
        exception_handlers=dict.fromkeys((UserError, Overloaded, RequestValidationError), _problem),
    )
    for add_routes in _reading_routes, _writing_routes, _watching_routes:
        add_routes(app.router, service)
    app.add_middleware(Guard, token=token)
    app.add_middleware(metrics.Timing)
    return app


def _reading_routes(router: APIRouter, service: Service) -> None:
    def answer(questions: list[Question]) -> list[Any]:
        metrics.BATCH_SIZE.observe(len(questions))
        return service.model.answer(questions)

    # A thread would lose more in handing the interpreter back and forth than it could overlap.
    ranking, likening = Batcher(answer, size=32, in_thread=False), _one_at_a_time()

    @router.post("/recommend", response_model=Items)
    async def recommend(request: messages.RecommendRequest) -> Response:
        """The likeliest next clicks of a session."""
        return _items(await ranking.submit(intake.read_question(request, service.model)))

    @router.get("/similar", response_model=Items, responses=problems(404))
    async def similar(
        item: messages.Name, k: Annotated[int, Query(ge=1, le=1000)] = 20
    ) -> Response:
        """The items that are most like an item."""
        recommender = service.model.recommender
        if as_id(item) not in recommender.vocabulary.numbers:
            raise HTTPException(404, "The model has never met this item.")
        return _items(await likening.submit(lambda: recommender.similar(item, k)))


def _writing_routes(router: APIRouter, service: Service) -> None:
    reading, storing, changing = (
        _one_at_a_time(),
        Batcher(service.store_events, 256),
        _one_at_a_time(),
    )

    @router.post("/events")
    async def events(request: messages.EventsRequest) -> Accepted:
        """Store clicks, all or none. Once it answers they are durable, and count in a second."""
        read = partial(intake.read_posted_events, request.events, service.model)
        await storing.submit(await reading.submit(read) if len(request.events) > 20 else read())
        metrics.EVENTS.inc(len(request.events))
        return Accepted(accepted=len(request.events))

    @router.post("/catalogue")
    async def catalogue(request: messages.CatalogueRequest) -> Accepted:
        """Add, change or withdraw items, all or none."""
        await changing.submit(partial(service.change_catalogue, request.items))
        return Accepted(accepted=len(request.items))

    @router.post("/forget")
    async def forget(request: messages.ForgetRequest) -> Accepted:
        """Delete a visitor's events from the log, and their history from the model in use."""
        if not (visitor := given_tag(VISITOR, request.user)):
            raise UserError("The user may not be empty.")
        await changing.submit(partial(service.forget, visitor))
        return Accepted(accepted=1)


def _watching_routes(router: APIRouter, service: Service) -> None:
    @router.get("/health")
    async def health() -> Health:
        """It answers 200 for as long as the server recommends."""
        model = service.model
        return Health(
            status="degraded" if service.log_error or service.model_error else "ok",
            model=model.digest and model.digest[:12],
            items=len(model.recommender.vocabulary.numbers),
            event_log="unavailable" if service.log_error else "ok",
            new_model="refused" if service.model_error else None,
        )

    @router.get("/metrics", response_class=PlainTextResponse)
    async def prometheus() -> Response:
        """Figures for Prometheus."""
        text = metrics.exposition(
            items=len(service.model.recommender.vocabulary.numbers),
            sessions=len(service.model.sessions),
            event_log_unavailable=bool(service.log_error),
            new_model_refused=bool(service.model_error),
        )
        return Response(text, media_type=CONTENT_TYPE_LATEST)


def _one_at_a_time() -> Batcher[Callable[[], Any]]:
    return Batcher(lambda jobs: [job() for job in jobs], size=1)


def _items(result: Recommendations) -> Response:
    items = [{"item": item, "score": score} for item, score in result]
    return Response(to_json({"items": items}), media_type="application/json")


async def _problem(request: Request, error: Exception) -> Response:
    if isinstance(error, Overloaded | LogUnavailable):
        detail = str(error) or "The server is overloaded. Try again in a moment."
        return JSONResponse({"detail": detail}, 503, {"Retry-After": "1"})
    detail = _cause(error) if isinstance(error, RequestValidationError) else str(error)
    return JSONResponse({"detail": detail[:1000].encode(errors="replace").decode()}, 422)


def _cause(error: RequestValidationError) -> str:
    """The first fault, without the input that FastAPI would send back."""
    fault = error.errors()[0]
    if isinstance(error.body, bytes):
        return "The body must be JSON, with the header 'Content-Type: application/json'."
    if fault["type"] == "json_invalid":
        return f"The body is not JSON: {fault['ctx']['error']} at character {fault['loc'][1]}."
    # A field of several types names the one that was tried, such as "constrained-str".
    path = [str(part) for part in fault["loc"][1:] if not _TYPE_NAME.fullmatch(str(part))]
    return f"{'.'.join(path) or 'The body'}: {fault['msg'].removeprefix('Value error, ')}."
