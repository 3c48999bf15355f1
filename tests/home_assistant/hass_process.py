"""Runs in Home Assistant's own Python. Answers each line of standard input, an expression, with a line of JSON."""

import ast
import asyncio
import hashlib
import json
import logging
import sys
from pathlib import Path
from unittest.mock import MagicMock

from homeassistant import bootstrap, config_entries, core, loader
from homeassistant.components import image
from homeassistant.helpers import entity_registry
from homeassistant.setup import async_setup_component


async def start(folder, port):
    hass = core.HomeAssistant(folder)
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await bootstrap.async_load_base_functionality(hass)
    # The real server binds every interface.
    hass.http = MagicMock()
    hass.config.components.update({"http", "file_upload", "image_upload"})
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


def add_phone(hass):
    """`notify.phone` stands for the companion app: it keeps each notification, with the hash of its picture."""
    notifications = []

    async def notify(call):
        notification = dict(call.data)
        if url := call.data["data"].get("image"):
            picture = await image.async_get_image(hass, url.removeprefix("/api/image_proxy/").partition("?")[0])
            notification["picture"] = hashlib.sha256(picture.content).hexdigest()
        notifications.append(notification)

    hass.services.async_register("notify", "phone", notify)
    return notifications


async def main():
    logging.basicConfig(level=logging.WARNING)
    hass = await start(sys.argv[1], int(sys.argv[2]))
    names = {"hass": hass, "registry": entity_registry.async_get(hass), "notifications": add_phone(hass)}
    while line := await asyncio.to_thread(sys.stdin.readline):
        result = eval(compile(line, "<test>", "eval", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names)
        print(json.dumps(await result if asyncio.iscoroutine(result) else result, default=str), flush=True)
    await hass.async_stop()


asyncio.run(main())
