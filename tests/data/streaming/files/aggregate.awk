# Ask for each kind of aggregate over employees.tsv.
BEGIN { FS = OFS = "\t" }
{
  print "LongValueSum:sum " $4, $5
  print "LongValueMax:max " $4, $5
  print "longvaluemin:min:" $4, $5
  print "DoubleValueSum:quarters " $4, $3 / 4
  print "DoubleValueSum:large", $5 "e3"
  print "StringValueMax:last " $4, $2
  print "StringValueMin:first " $4, $2
  print "UniqValueCount:ages " $4, $3
  print "ValueHistogram:salaries", $5
  print "ValueHistogram:weighted", $4, $3
}
