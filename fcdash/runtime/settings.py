"""Settings, each read from the environment variable FCDASH_<NAME> unless it is passed in."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from urllib.parse import urlsplit

from cachetools import LRUCache, cached
from platformdirs import user_data_path
from pydantic import Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from fcdash.errors import InputError


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="FCDASH_", env_ignore_empty=True, frozen=True)

    home: Path = Field(user_data_path("fcdash"), description="The workspace: studies and cache.")
    token: str = Field("", description="The access token; by default one is kept in the workspace.")
    hosts: str = Field("", description="Other host names to answer to, comma-separated.")
    prefix: str = Field("/", description="The URL path under which a proxy shows the dashboard.")
    jobs: int = Field(2, ge=1, description="How many jobs run at once.")
    cores: int | None = Field(None, ge=1, description="How many cores one job uses.")
    dask: str = Field("", description="A Dask scheduler's address, for parallel work.")
    cache_gb: float = Field(8, gt=0, description="Disk space for recomputable results.")
    max_scans: int = Field(20_000, description="The maximum number of scans in a study.")
    max_regions: int = Field(1_200, description="The maximum number of regions in a scan.")
    max_volumes: int = Field(20_000, description="The maximum number of volumes in a scan.")
    max_unpacked_gb: float = Field(20, description="The largest upload, once unpacked.")

    @field_validator("home")
    @classmethod
    def _make_absolute(cls, home: Path) -> Path:
        return home.expanduser().absolute()

    @field_validator("prefix")
    @classmethod
    def _normalize_prefix(cls, prefix: str) -> str:
        return f"/{urlsplit(prefix).path.strip('/')}/".replace("//", "/")

    def get_directory(self, name: str) -> Path:
        """Return the workspace's subdirectory `name`, creating it with mode 700 if necessary."""
        directory = self.home / name
        if not directory.is_dir():
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
            directory.mkdir(mode=0o700, exist_ok=True)
        return directory


_VARIABLES = [f"FCDASH_{name.upper()}" for name in Settings.model_fields]
_active_settings: ContextVar[Settings | None] = ContextVar("active_settings", default=None)


def get_settings() -> Settings:
    """Return the settings of the enclosing `use_settings` block, or else the environment's."""
    return _active_settings.get() or _read_environment()


@contextmanager
def use_settings(settings: Settings) -> Iterator[None]:
    """Apply `settings` to the current context, and to the jobs and parallel work that it starts."""
    with _active_settings.set(settings):
        yield


@cached(LRUCache(1), key=lambda: tuple(map(os.environ.get, _VARIABLES)), lock=threading.Lock())
def _read_environment() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"FCDASH_{str(problem['loc'][0]).upper()}: {problem['msg']}.") from None
