"""Projects."""

from collections.abc import Callable
from typing import Any, Final, Literal

from msgspec import Struct, to_builtins

from slsrt.api.http.errors import unsupported
from slsrt.api.http.messages import Reply, Request
from slsrt.api.service import Service
from slsrt.logstores.store.records import Project

_INERT_DEFAULTS: Final = {
    "resourceGroupId": "",
    "dataRedundancyType": "LRS",
    "recycleBinEnabled": False,
}


class _Body(Struct, rename="camel"):
    project_name: str = ""
    description: str | None = None
    resource_group_id: str | None = None
    data_redundancy_type: Literal["", "LRS", "ZRS"] | None = None
    recycle_bin_enabled: bool | None = None

    def inert(self) -> dict[str, Any]:
        given = to_builtins(self)
        return {name: given[name] for name in _INERT_DEFAULTS if given[name] not in (None, "")}


class _Move(Struct, rename="camel"):
    resource_group_id: str
    resource_id: str = ""
    resource_type: str = "PROJECT"


def create(service: Service, request: Request) -> None:
    body = request.json(_Body)
    service.store.projects.create(body.project_name, body.description or "", body.inert())


def get(service: Service, request: Request) -> object:
    return _shown(service.store.projects.get(request.project))


def list_all(service: Service, request: Request) -> object:
    group = request.query.get("resourceGroupId", "")
    shown = [
        project
        for project in map(_shown, service.store.projects.all())
        if request.searches_find(project, "projectName", "description")
        and group in ("", project["resourceGroupId"])
    ]
    return request.page("projects", shown)


def update(service: Service, request: Request) -> None:
    body = request.json(_Body)
    service.store.projects.update(request.project, body.description, body.inert())


def change_resource_group(service: Service, request: Request) -> None:
    body = request.json(_Move)
    if body.resource_type.upper() != "PROJECT":
        raise unsupported(f"moving a resource of type {body.resource_type[:40]}")
    inert = {"resourceGroupId": body.resource_group_id}
    service.store.projects.update(body.resource_id or request.project, None, inert)


def delete(service: Service, request: Request) -> None:
    service.store.projects.delete(request.project)
    service.sink_keys.forget_project(request.project)


def get_policy(service: Service, request: Request) -> Reply:
    return Reply(service.store.projects.get(request.project).inert.get("policy", "").encode())


def put_policy(service: Service, request: Request) -> None:
    """It is kept only to be read back, and grants or denies nothing."""
    request.json(dict[str, Any])
    service.store.projects.update(request.project, None, {"policy": request.body.decode()})


def delete_policy(service: Service, request: Request) -> None:
    service.store.projects.update(request.project, None, {"policy": ""})


def list_none(name: str) -> Callable[[Service, Request], object]:
    """Make the handler that lists a kind of thing which cannot be created here."""

    def handler(service: Service, request: Request) -> object:
        service.store.projects.get(request.project)
        return request.page(name, [])

    return handler


def _shown(project: Project) -> dict[str, Any]:
    return {
        "projectName": project.name,
        "status": "Normal",
        "description": project.description,
        "region": "local",
        "owner": "",
        "createTime": str(int(project.created_at)),
        "lastModifyTime": str(int(project.modified_at)),
        **{name: project.inert.get(name, default) for name, default in _INERT_DEFAULTS.items()},
    }
