name: virtual-ports
runtime:
  name: nodejs
  options:
    typescript: false
main: program.ts
