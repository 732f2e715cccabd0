#!/usr/bin/env perl
# Stands in for Moses' mert-moses.pl by running pmo under that name.
use strict;
use warnings;
use File::Spec;
use FindBin qw($RealBin);

my @places = $ENV{PMO_BINARY} ? ($ENV{PMO_BINARY}) : map { "$_/pmo" }
    $RealBin, "$RealBin/../bin", "$RealBin/../target/release", File::Spec->path, "$RealBin/../target/debug";
my ($pmo) = grep { -f && -x } @places;
die "mert-moses.pl: error: cannot find pmo\n  remedy: put it on the PATH or beside this script, or set PMO_BINARY\n"
    unless $pmo;

# If this file has replaced Moses' own, the other scripts of Moses are found from here.
$ENV{PMO_SCRIPT_FOLDER} = $RealBin;
exec {$pmo} 'mert-moses.pl', @ARGV or die "mert-moses.pl: error: cannot run $pmo: $!\n";
