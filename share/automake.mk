dist_pkgdata_DATA = share/hook-states share/kvmrc-line
