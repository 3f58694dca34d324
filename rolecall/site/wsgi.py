from django.core.wsgi import get_wsgi_application

from rolecall import site

site.setup()
application = get_wsgi_application()
