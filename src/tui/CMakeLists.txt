sonde_add_library(tui
  SOURCES
    draw.c
    page.c page.h
    screen.c screen.h
    state.h
    top.c top.h
    tui.c tui.h
    utf8.h
  DEPENDS base os profile_file analysis report)
