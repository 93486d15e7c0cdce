/* Plain text, for the formats that carry some inside them. */
#pragma once

#include "render/document.h"

/* The verdict, and if asked the details too, with no title. */
const char *render_incident_text(struct arena *arena, const json_t *incident, const json_t *group, bool with_details);
