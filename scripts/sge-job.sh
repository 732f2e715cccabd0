#!/bin/bash
# Runs pmo as a Grid Engine job:
#
#   qsub [QSUB OPTIONS] sge-job.sh tune --continue --source ...
#
# Options given to qsub override those below. At s_rt, and before it is deleted or
# suspended, pmo saves and exits with status 75. A rescheduled job carries on by itself.
#$ -N pmo
#$ -S /bin/bash
#$ -cwd
#$ -V
#$ -j y
#$ -o pmo-$JOB_ID.log
#$ -l s_rt=23:58:00,h_rt=24:00:00
#$ -notify
#$ -r y

# A login shell may have reset the PATH. Grid Engine also drops LD_LIBRARY_PATH:
# export it here if the decoder needs it.
export PATH=$SGE_O_PATH
# The warnings would end a waiting shell, and the job with it, so pmo takes its place.
exec pmo "$@"
