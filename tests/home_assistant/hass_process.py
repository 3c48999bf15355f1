"""Runs in Home Assistant's own Python. Answers each line of standard input, an expression, with a line of JSON."""

import ast
import asyncio
import hashlib
import json
import logging
import sys
from datetime import timedelta
from pathlib import Path
from unittest.mock import MagicMock

from homeassistant import bootstrap, config_entries, core, loader
from homeassistant.components import image, tag
from homeassistant.components.logbook.processor import EventProcessor
from homeassistant.helpers import area_registry, device_registry, entity_registry, recorder
from homeassistant.setup import async_setup_component
from homeassistant.util import dt, slugify

PHONES = ("Olga's iPhone", "Pixel 9")


async def start(folder, port):
    hass = core.HomeAssistant(folder)
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await bootstrap.async_load_base_functionality(hass)
    # The real server binds every interface.
    hass.http = MagicMock()
    hass.config.components.update({"http", "file_upload", "image_upload", "frontend"})
    recorder.async_initialize_recorder(hass)
    config = json.loads(Path(folder, "configuration.yaml").read_text())
    for domain in ("homeassistant", "mqtt"):
        assert await async_setup_component(hass, domain, config), domain
    if not hass.config_entries.async_entries("mqtt"):
        form = await hass.config_entries.flow.async_init("mqtt", context={"source": "user"})
        login = {"username": "homeassistant", "password": "s3cr/thomeassistant"}
        other = {"set_client_cert": False, "set_ca_cert": "off", "transport": "tcp"}
        broker = {"broker": "127.0.0.1", "port": port, "protocol": "5", "other_settings": other}
        await hass.config_entries.flow.async_configure(form["flow_id"], broker | login)
    for domain in config:
        assert await async_setup_component(hass, domain, config), domain
    await hass.async_start()
    return hass


def add_phones(hass):
    """Stands in for the companion app: a device and a notify action for each phone, named as `mobile_app` names them.

    Returns the devices' ids, and the notifications, each with the hash of the picture that a phone would download.
    """
    notifications, entry = [], hass.config_entries.async_entries("mqtt")[0]

    async def notify(call):
        notification = dict(call.data, to=call.service)
        if url := call.data["data"].get("image"):
            picture = await image.async_get_image(hass, url.removeprefix("/api/image_proxy/"))
            notification["picture"] = hashlib.sha256(picture.content).hexdigest()
        notifications.append(notification)

    for service in ("phone", *(slugify(f"mobile_app_{name}") for name in PHONES)):
        hass.services.async_register("notify", service, notify)
    add = device_registry.async_get(hass).async_get_or_create
    devices = [add(config_entry_id=entry.entry_id, identifiers={("mobile_app", name)}, name=name) for name in PHONES]
    return [each.id for each in devices], notifications


async def activity(hass, entity_id):
    """What doorface has written in an entity's Activity, read as the frontend reads it."""
    await hass.async_add_executor_job(recorder.get_instance(hass).block_till_done)
    read, now = EventProcessor(hass, ["logbook_entry"], [entity_id]).get_events, dt.utcnow()
    entries = await recorder.get_instance(hass).async_add_executor_job(read, now - timedelta(days=1), now)
    return [each["message"] for each in entries if each.get("name") == "doorface"]


async def main():
    logging.basicConfig(level=logging.WARNING)
    hass = await start(sys.argv[1], int(sys.argv[2]))
    phones, notifications = add_phones(hass)
    names = {
        "hass": hass,
        "core": core,
        "tag": tag,
        "activity": activity,
        "registry": entity_registry.async_get(hass),
        "devices": device_registry.async_get(hass),
        "areas": area_registry.async_get(hass),
        "phones": phones,
        "notifications": notifications,
    }
    while line := await asyncio.to_thread(sys.stdin.readline):
        result = eval(compile(line, "<test>", "eval", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names)
        print(json.dumps(await result if asyncio.iscoroutine(result) else result, default=str), flush=True)
    await hass.async_stop()


asyncio.run(main())
