# Chip families. `names` are patterns for what people write in a matrix, in lower case and without
# a leading "Ascend".
"310":
  names: ["310"]
310p:
  names: ['310p\d?']
310b:
  names: ['310b\d?']
"910":
  names: ["910", 910a, "910pro[ab]", 910premiuma]
910b:
  names: [910b, '910b\dc?(-\d)?', a2, a2g3]
a3:
  names: [a3, 910c, '910_93(\d\d)?']
"950":
  names: ['950(pr|dt)?(_\w+)?']
