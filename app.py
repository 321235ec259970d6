"""The WSGI entry: `gunicorn app:server`. `python app.py` serves locally."""

from fcdash.runtime.settings import get_settings
from fcdash.web.app import create_app
from fcdash.web.serving import serve

server = create_app(get_settings()).server

if __name__ == "__main__":
    serve(server)
