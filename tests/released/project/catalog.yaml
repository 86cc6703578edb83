chips: {910b: {soc_version: Ascend910B3, source: our cards}}
releases: [{cann: 9.2.0, aliases: cann920, folder: CANN/9.2, source: its notes}]
pairs: [{for: mine, plugin: 1.0, framework: 2.9.0, cann: 9.2.0, python: 3.11, chips: 910b, also: 9.1.*, source: ours}]
images: [{when: {cann: 9.2.0}, image: "example/cann:9.2.0-${{ chip }}", os: ubuntu22.04, python: 3.11, source: ours}]
systems: {ours: {image: example/os, python: 3.11, source: ours}}
installer_host: https://installers.example
installers: [{when: {cann: 9.2.0}, package: toolkit, file: "toolkit_${{ cann }}.run", source: ours}]
checksums: {toolkit_9.2.0.run: "0000000000000000000000000000000000000000000000000000000000000000"}
pip: [{for: mine, install: six, source: ours}]
unsupported: [{for: mine, when: {chip: 310}, reason: no kernels, source: ours}]
